"""Edit: replace a piece of a file and leave every other byte as it was.

Every way of matching is a pattern over the file's own text, so no normalised copy can be saved.
"""

import asyncio
import re
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from wirecode.core.actions import Action, Display
from wirecode.core.text import clean, clip
from wirecode.tools import textfile
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.changes import Change, save
from wirecode.tools.diff import diff, shared_ends

DESCRIPTION = (
    "Replace old_string in a file. Copy it exactly, without Read's line numbers. "
    "It must occur once, unless replace_all."
)

# What a character of `old_string` may stand for. Read shows CRLF as LF and invalid bytes as U+FFFD.
_NEWLINE = r"(?:\r\n|(?<!\r)\n)"
_AS_SHOWN = {"\n": _NEWLINE, "\ufffd": f"(?:\ufffd|{textfile.INVALID})"}
_LOOSE = _AS_SHOWN | {
    "\n": rf"(?<![ \t])[ \t]*{_NEWLINE}",
    **{char: f"[{alike}]" for alike in ("'‘’", '"“”', "-–—") for char in alike},
    " ": "[ \xa0]",
}


class Args(Struct):
    path: str
    old_string: str
    new_string: str
    replace_all: bool = False
    encoding: str = "utf-8"


class Plan(Struct):
    old: bytes
    new: bytes
    note: str
    display: Display


async def resolve(args: Args, context: Context) -> Action:
    path = await context.locate(args.path)
    try:
        preview, problem = (await _plan(args, context, path)).display, ""
    except (ToolError, OSError) as error:  # an earlier call may yet create or change the file
        old, new, problem = f"{args.old_string}\n", f"{args.new_string}\n", str(error)
        preview = await asyncio.to_thread(diff, args.path, old, new)
    return Action(subject=path, writes=(path,), preview=preview, problem=problem)


async def run(args: Args, context: Context) -> Output:
    path = await context.locate(args.path)
    plan = await _plan(args, context, path)
    notes = await save(context, [Change(path=path, name=args.path, old=plan.old, new=plan.new)])
    return Output(
        f"Edited {args.path} ({plan.display.summary}).{plan.note}{notes}",
        plan.display,
        records=(textfile.changed(context, path, plan.old, plan.new),),
    )


async def _plan(args: Args, context: Context, path: str) -> Plan:
    if not args.old_string:
        raise ToolError("old_string is empty. To create a file or append to one, use Write.")
    if args.old_string == args.new_string:
        raise ToolError("old_string and new_string are the same.")
    old = await textfile.load(context, path)
    if old is None:
        raise ToolError(f"{args.path} does not exist. To create it, use Write.")

    def plan() -> Plan:
        before = textfile.decode(old, args.encoding)
        after, note = replace(before, args.old_string, args.new_string, args.replace_all)
        new = textfile.encode(after, args.encoding)
        return Plan(old, new, note, diff(args.path, before, after))

    return await asyncio.to_thread(plan)


def replace(text: str, old: str, new: str, everywhere: bool = False) -> tuple[str, str]:
    """The edited text, and a note on how `old` was matched."""
    if textfile.cr_only(text) and "\r" not in old:  # Read shows those as LF
        edited, note = replace(text.replace("\r", "\n"), old, new, everywhere)
        return re.sub("\r?\n", "\r", edited), note
    for wanted, given, alike, note in _readings(old, new):
        pattern, middle = _pattern(wanted, given, alike)
        if not (first := pattern.search(text)):
            continue
        if (note or not everywhere) and (second := pattern.search(text, first.start() + 1)):
            one, two = (text.count("\n", 0, match.start()) + 1 for match in (first, second))
            raise ToolError(
                f"old_string occurs more than once, first at lines {one} and {two}.{note} "
                "Include more of the text around it, or copy it exactly and set replace_all."
            )
        edited, count = _splice(text, pattern, middle, adapt="\r" not in old)
        return edited, f" Replaced {count} occurrences." if count > 1 else note
    raise ToolError(f"old_string was not found.{_closest(text, old)}")


def _readings(old: str, new: str) -> Iterator[tuple[str, str, dict[str, str], str]]:
    """What the model may have meant, the most literal first."""
    yield old, new, {} if "\r" in old else _AS_SHOWN, ""
    old, new = (re.sub(r"(?<![ \t])[ \t]*\r?\n", "\n", text) for text in (old, new))
    if old.strip():
        yield old, new, _LOOSE, " It matched apart from quotes, dashes or spaces."
        for width in (4, 8, 2):
            yield _tabs(old, width), _tabs(new, width), _LOOSE, " It matched with tabs for spaces."


def _tabs(text: str, width: int) -> str:
    return re.sub(rf"(?m)^(?: {{{width}}})+", lambda match: "\t" * (len(match[0]) // width), text)


def _pattern(old: str, new: str, alike: dict[str, str]) -> tuple[re.Pattern[str], str]:
    """A pattern for `old` whose group is the part that differs from `new`, and what goes there."""
    head, tail = shared_ends(old, new)
    parts = [alike.get(char) or re.escape(char) for char in old]
    parts.insert(len(old) - tail, ")")
    parts.insert(head, "(")
    return re.compile("".join(parts)), new[head : len(new) - tail]


def _splice(text: str, pattern: re.Pattern[str], middle: str, adapt: bool) -> tuple[str, int]:
    """`text` with `middle` in each match's group. New lines end like the line that they join."""
    pieces, done, line_end = [], 0, -1
    for match in pattern.finditer(text):
        start, end = match.span(1)
        textfile.refuse_loss(match[1], middle)
        if line_end < start:
            line_end = text.find("\n", start) % (len(text) + 1)
            newline = text.rfind("\n", 0, line_end + 1)
            crlf = adapt and text[newline - 1 : newline + 1] == "\r\n"
        pieces += [text[done:start], re.sub("\r?\n", "\r\n", middle) if crlf else middle]
        done = end
    return "".join(pieces) + text[done:], len(pieces) // 2


def _closest(text: str, old: str) -> str:
    """The run of lines that shares the most words with `old`."""
    words = re.compile(r"[^\W_]+|\S")
    wanted = set(words.findall(old))

    def score(line: str) -> float:
        found = set(words.findall(line))
        return sum(map(len, found & wanted)) ** 2 / (sum(map(len, found)) or 1)

    hint = ""
    if "\0" in text or re.search(textfile.INVALID, text):
        hint = " The file seems to need another `encoding`."
    lines = text.removeprefix(textfile.BOM).replace("\r\n", "\n").split("\n")
    size = min(old.strip("\n").count("\n") + 1, len(lines))
    sums = [0, *accumulate(map(score, lines))]
    start = max(range(len(sums) - size), key=lambda at: sums[at + size] - sums[at])
    if sums[start + size] == sums[start]:
        return f"{hint} Nothing in the file is like it; Read it again."
    shown = range(max(0, start - 2), min(len(lines), start + size + 2))
    region = "\n".join(f"{at + 1}\t{clip(lines[at], 500)}" for at in shown)
    return f"{hint} The closest text is:\n{clean(clip(region, 6000))}"
