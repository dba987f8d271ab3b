"""The share of a core that the terminal UI takes while a long reply streams.

scripts/bench streaming

Each reply has 1,000 words and comes at about 100 words a second, so this takes under a minute.
"""

import os
import tempfile
import time
from pathlib import Path

from agents import AGENTS, Seat

PAUSE_S = 0.01
LAST_WORD = "Finished."
REPLIES = {
    "Paragraphs": ("The **value** of `field` is read once and kept. " * 5 + "\n\n") * 22,
    "A list": "- The **value** of `field` is read once and kept.\n" * 100,
    "A table": "| Name | Why |\n|---|---|\n" + "| `field` | It is read **only** once. |\n" * 111,
    "A code block": "```python\n" + 'total = add(total, "field", 12)  # once\n' * 143 + "```\n",
}


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def share(seat: Seat, reply: str) -> float:
    """From the request until the last word is painted, with whatever has to be imported."""
    seat.model.pause = PAUSE_S
    seat.model.play([f"{reply}\n{LAST_WORD}"])
    with seat.terminal() as screen:
        screen.until(lambda: "instant" in screen.shown)
        screen.type("Go.\r")
        screen.until(lambda: seat.model.asked)
        began = time.monotonic()
        used = cpu_seconds(screen.pid)
        screen.until(lambda: LAST_WORD in screen.shown[-20_000:])
        return (cpu_seconds(screen.pid) - used) / (time.monotonic() - began)


if __name__ == "__main__":
    print("| Reply | Share of a core |\n|---|--:|")
    for name, text in REPLIES.items():
        with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
            seat = Seat(AGENTS["Wirecode"], Path(scratch))
            print(f"| {name} | {share(seat, text):.0%} |", flush=True)
