"""A change to a file, as a unified diff. It can take a second, so call it off the event loop."""

import re
import time
from collections.abc import Sequence

from wirecode.core.actions import Display
from wirecode.core.text import clean
from wirecode.tools.textfile import cr_only

CONTEXT = 3
MAX_CHARS = 50_000
# Matching is quadratic at worst. Past either limit, what is left counts as replaced.
MAX_MATCHED_LINES = 50_000
MAX_SECONDS = 1


def diff(path: str, before: str, after: str, limit: int = MAX_CHARS) -> Display:
    import difflib

    deadline = time.monotonic() + MAX_SECONDS

    class Matcher(difflib.SequenceMatcher[str]):
        def find_longest_match(self, *bounds: int) -> difflib.Match:  # type: ignore[override]
            if bounds[1] > MAX_MATCHED_LINES or time.monotonic() > deadline:
                return difflib.Match(0, 0, 0)
            return super().find_longest_match(*bounds)

    old, new = (re.findall(r".*\n|.+", _shown(text)) for text in (before, after))
    head, tail = (max(0, count - CONTEXT) for count in shared_ends(old, new))
    old = old[head : len(old) - tail]
    new = new[head : len(new) - tail]

    lines: list[str] = []
    for hunk in Matcher(None, old, new).get_grouped_opcodes(CONTEXT):
        _, a, _, b, _ = hunk[0]
        _, _, a_end, _, b_end = hunk[-1]
        lines.append(f"@@ -{_span(head + a, a_end - a)} +{_span(head + b, b_end - b)} @@\n")
        for tag, a, a_end, b, b_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[a:a_end]]
            lines += ["+" + line for line in new[b:b_end] if tag != "equal"]
    added, removed = (sum(line[0] == sign for line in lines) for sign in "+-")
    body = "".join(
        line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    if len(body) > limit:
        cut = body.rfind("\n", 0, limit) + 1
        left = body.count("\n", cut)
        body = f"{body[:cut]}\\ {left:,} more lines\n"
    return Display("diff", f"+{added} -{removed}", clean(f"--- {path}\n+++ {path}\n{body}"))


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items both begin with, and how many of the others both end with."""
    most = min(len(old), len(new))
    head = next((i for i in range(most) if old[i] != new[i]), most)
    return head, next((i for i in range(most - head) if old[~i] != new[~i]), most - head)


def _shown(text: str) -> str:
    return text.replace("\r", "\n") if cr_only(text) else text


def _span(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"
