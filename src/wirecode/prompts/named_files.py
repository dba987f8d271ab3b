"""The small files that a prompt names. A small model does far better with them before its eyes."""

import re
from collections.abc import Awaitable, Callable

from wirecode.checkpoints import git
from wirecode.core.actions import Action
from wirecode.permissions.policy import Verdict
from wirecode.tools.base import Context

MOST_WORDS = 200
MOST_FILES = 4
LARGEST_TOTAL = 6000  # bytes


async def named_files(
    text: str, context: Context, judge: Callable[[Action], Awaitable[Verdict]], window: int
) -> list[str]:
    """Those that fit the window and that the rules let it read without asking."""
    room = min(window // 2, LARGEST_TOTAL)
    chosen: list[str] = []
    for path in await _candidates(text, context):
        try:
            real = await context.locate(path)
            stat = await context.host.stat(real)
            if stat is None or stat.kind != "file" or not 0 < stat.size <= room:
                continue
            verdict = await judge(Action(tool="Read", subject=real, reads=(real,)))
            if verdict.decision != "allow" or context.hidden(real):
                continue
            if b"\0" in await context.host.read(real):
                continue
        except OSError:
            continue
        chosen.append(path)
        room -= stat.size
    return chosen[:MOST_FILES]


async def _candidates(text: str, context: Context) -> list[str]:
    """The project's files that a word names, by their path or by an end of it that only one has."""
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"@?[\w./-]+", text))
    names = [word for word in dict.fromkeys(words) if re.search("[./]|file$", word)][:MOST_WORDS]
    files = await git.list_files(context.bare_host, context.cwd) if names else []
    found = []
    for name in names:
        name = name.removeprefix(f"{context.cwd}/")
        matches = [name] if name in files else [f for f in files if f.endswith(f"/{name}")]
        if len(matches) == 1:
            found += matches
    return list(dict.fromkeys(found))
