"""Checks that any view of the page should pass."""

from pathlib import Path

import pytest

AXE = Path(__file__).parents[2] / ".cache/npm/node_modules/axe-core/axe.min.js"
AUDIT = """async () => {
  const finite = (each) => each.effect.getTiming().iterations < Infinity;
  await Promise.allSettled(document.getAnimations().filter(finite).map((each) => each.finished));
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
  const { violations } = await axe.run({ runOnly, preload: false, resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
}"""


async def accessible(page):
    """Names, roles, keyboard access and contrast, by the rules of WCAG 2.1 AA."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed; .ci/run does that")
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text())
    assert await page.evaluate(AUDIT) == []
