"""How fast is `wirecode web` on a long session? Needs `chromium` on PATH.

    scripts/bench web [STEPS [FOLDER]]

The real engine records the session: turns of nine reads and an answer in Markdown, with
compactions. A FOLDER keeps it for the next run. Times in the page run from the input
until the frame after its result was painted.
"""

import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from model import Model
from playwright.sync_api import Page, sync_playwright

from wirecode import Harness
from wirecode.testing import Call

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CONFIG = """providers.p = {{ type = "openai", base_url = "{url}" }}
models.m = {{ provider = "p", model = "scripted", max_context_size = 200000 }}
"""
ANSWER = "## Read\n\n- All of **it**\n- is ordinary\n\n```python\nprint(len(lines))\n```"
LOADED = """() => ["transferSize", "decodedBodySize"].map((size) =>
  performance.getEntries().reduce((sum, each) => sum + (each[size] ?? 0), 0))"""
GO = """async ([route, selector]) => {
  const began = performance.now();
  location.hash = route;
  while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 4));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""
SCROLL = """async (pixels) => {
  const times = [];
  while (times.length <= 600) {
    times.push(await new Promise(requestAnimationFrame));
    document.querySelector(".scroller").scrollBy(0, pixels);
  }
  return times.slice(1).map((time, number) => time - times[number]);
}"""


async def record(work: Path, env: dict[str, str], steps: int) -> None:
    work.mkdir(exist_ok=True)
    for n in range(9):
        (work / f"{n}.txt").write_text("an ordinary line of a source file\n" * 10)
    reads = [[Call("Read", {"path": f"{n}.txt"})] for n in range(9)]
    model = Model()
    Path(env["WIRECODE_HOME"], "config.toml").write_text(CONFIG.format(url=model.url))
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.create_session()
        for turn in range(1, steps // 10 + 1):
            model.play([*reads, ANSWER, "The file was read many times."])
            await session.run(f"Read on, part {turn}.")
            if turn % 10 == 5:
                await session.compact()
                await session.idle()


def scroll(page: Page, what: str, pixels: int) -> None:
    frames = sorted(page.evaluate(SCROLL, pixels))
    median, high = statistics.median(frames), frames[len(frames) * 95 // 100]
    print(f"{what}: {median:.0f} ms a frame (95th percentile {high:.0f}, worst {frames[-1]:.0f})")


def drive(page: Page) -> None:
    def go(route: str, selector: str) -> float:
        return page.evaluate(GO, [route, selector])

    chat = page.get_attribute(".entry a", "href")
    print(f"Open it, from the disk: {go(chat, '.turn-end'):.0f} ms")
    sent, size = page.evaluate(LOADED)
    print(f"The list and the chat have loaded {sent / 1000:.0f} kB, {size / 1000:.0f} kB unpacked")
    again = []
    for _ in range(5):
        go("#/", ".entry")
        again.append(go(chat, ".turn-end"))
    print(f"Open it again: {statistics.median(again):.0f} ms (median of {len(again)})")
    scroll(page, "Scroll back while earlier items load", -100)
    go("#/", ".entry")
    print(f"Open it at its first turn: {go(f'{chat}?at=20', '.found'):.0f} ms")
    scroll(page, "Scroll on from there", 100)


def main(root: Path, steps: int) -> None:
    work = root / "work"
    env = {"HOME": str(root), "WIRECODE_HOME": str(root), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    if not work.exists():
        asyncio.run(record(work, env, steps))
    print(f"The log has {sum(log.stat().st_size for log in root.rglob('wire.jsonl')) / 1e6:.1f} MB")
    command = [sys.executable, "-m", "wirecode"]
    argv = [*command, "web", "--no-open", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with sync_playwright() as playwright, subprocess.Popen(argv, cwd=work, env=env, **pipes) as web:
        try:
            chromium = shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET, env=env)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(web.stdout.readline().decode().strip())
            drive(page)
        finally:
            subprocess.run([*command, "serve", "--stop"], env=env, capture_output=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[2] if sys.argv[2:] else scratch).resolve()
        folder.mkdir(exist_ok=True)
        main(folder, int(sys.argv[1]) if sys.argv[1:] else 10_000)
