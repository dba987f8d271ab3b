"""The figures of a run as Markdown, and their place in the manual."""

import os
import platform
import re
import subprocess
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from chart import Figures, chart, number

ROOT = Path(__file__).parents[1]
OURS = "Wirecode"
EARLIER = "Earlier build"
BEGIN = "<!-- Written by scripts/bench peers --write -->"
END = "<!-- End of what it writes -->"


def beside_peers(figures: Figures, versions: Mapping[str, str]) -> str:
    """The table, and the rows in which a peer is ahead."""
    headings = [f"{name} {version}" for name, version in versions.items()]
    table = _table(figures, [*versions], [*headings, "Share of the best peer"])
    lost = []
    for row, by in figures.items():
        best = min((name for name in versions if name in by), key=by.__getitem__, default=OURS)
        if by[best] < by[OURS]:
            lost.append(f"- {row.rpartition(', ')[0]}: {best} is ahead.")
    if not lost:
        return table
    return "\n".join([table, "", f"We lose {len(lost)} of the {len(figures)} rows.", "", *lost])


def beside_earlier(figures: Figures) -> str:
    return _table(figures, [EARLIER], [EARLIER, "Share of it"])


def _table(figures: Figures, others: Sequence[str], headings: Sequence[str]) -> str:
    lines = [f"| | {' | '.join([OURS, *headings])} |", "|---|--:|" + "--:|" * len(headings)]
    for row, by in figures.items():
        best = min((by[name] for name in others if name in by), default=0)
        cells = [number(by[name]) if name in by else "" for name in (OURS, *others)]
        share = f"{by[OURS] / best:.2f}" if best else ""
        lines.append(f"| {' | '.join([row, *cells, share])} |")
    return "\n".join(lines)


def write(figures: Figures, versions: Mapping[str, str]) -> None:
    page = ROOT / "docs/evidence.md"
    before, _, rest = page.read_text().partition(BEGIN)
    after = rest.partition(END)[2]
    parts = [before + BEGIN, _setting(), beside_peers(figures, versions), END + after]
    page.write_text("\n\n".join(parts))
    published = {
        row: {name: value for name, value in by.items() if name != EARLIER}
        for row, by in figures.items()
    }
    (ROOT / "docs/images/performance.svg").write_text(chart(published))


def _setting() -> str:
    def ask(*command: str) -> str:
        return subprocess.check_output(command, cwd=ROOT, text=True).strip()

    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    text = (
        f"Measured at commit `{ask('git', 'rev-parse', '--short', 'HEAD')}` on {os.cpu_count()}"
        f" cores ({model[1] if model else platform.machine()}), with"
        f" {platform.freedesktop_os_release()['PRETTY_NAME']}, Python {platform.python_version()},"
        f" Node {ask('node', '--version')[1:]} and {ask('git', '--version')}."
    )
    return textwrap.fill(text, 100)
