"""`[[checks]]`: run a project's linters before and after a change, and report the difference."""

import asyncio
import re
import shlex
from collections.abc import Awaitable, Callable, Sequence
from weakref import WeakValueDictionary

from msgspec import Struct

from wirecode.config.project import find_root
from wirecode.config.schema import CheckConfig
from wirecode.core.text import counted, one_line
from wirecode.host.paths import within
from wirecode.tools import findings, search, textfile
from wirecode.tools.base import Context, ToolError
from wirecode.tools.textfile import Change

MAX_OUTPUT_BYTES = 2**22
REPORT_CHARS = 4000
LINE_CHARS = 400
KEPT_BASELINES = 16

_FILE = re.compile(r"""(["']?)(?<!\$)\{file\}\1""")


class CheckRun(Struct, frozen=True):
    """One command line, and the changes that call for it."""

    check: CheckConfig
    root: str
    script: str
    changes: list[Change]


class CheckOutput(Struct, frozen=True):
    code: int
    lines: list[str]


class CannotRun(Exception):
    """A check gave no verdict."""


# A run's result is the baseline of the next change to the same files, within one turn.
_baselines: dict[tuple[object, ...], CheckOutput] = {}
# One change at a time in a project, or each would be blamed for the other's faults.
_locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


async def around(
    context: Context, changes: Sequence[Change], write: Callable[[], Awaitable[None]]
) -> list[str | None]:
    """Call `write` between two runs of each check that applies; a note for each, or None."""
    root = await find_root(context.host, context.cwd)
    runs = await asyncio.to_thread(_runs, context.config.checks, root, changes)
    if not runs:
        await write()
        return []
    async with _locks.setdefault((context.spool, root), asyncio.Lock()):
        notes: list[str | None] = []
        ready = []
        for run in runs:
            try:
                ready.append((run, await _baseline(run, context)))
            except CannotRun as reason:
                notes.append(_failure(run, reason))
        for change in changes:  # a check takes long enough for the user to save meanwhile
            if await textfile.load(context, change.path) != change.old:
                raise ToolError(
                    f"{change.name} changed while the checks ran, so nothing was saved. "
                    "Read it again."
                )
        await write()
        return notes + [await _verdict(run, before, context) for run, before in ready]


def _runs(checks: Sequence[CheckConfig], root: str, changes: Sequence[Change]) -> list[CheckRun]:
    runs = []
    for check in checks:
        matches = search.matcher(check.glob.removeprefix(root), root)
        mine = [each for each in changes if within(each.path, root) and matches(each.path)]
        if _FILE.search(check.command):
            runs += [
                CheckRun(check=check, root=root, script=_script(check, root, each), changes=[each])
                for each in mine
                if not each.removed
            ]
        elif mine:
            runs.append(CheckRun(check=check, root=root, script=check.command, changes=mine))
    return runs


def _script(check: CheckConfig, root: str, change: Change) -> str:
    """The name travels in a variable, so no quoting around `{file}` can make it code."""
    name = change.path.removeprefix(root).lstrip("/")
    if not name[0].isalnum():  # it could pass for an option
        name = f"./{name}"
    command = _FILE.sub('"$WIRECODE_FILE"', check.command)
    return f"export WIRECODE_FILE={shlex.quote(name)}; {command}"


def _key(run: CheckRun, contents: list[bytes], context: Context) -> tuple[object, ...]:
    paths = [change.path for change in run.changes]
    turn = (context.spool, context.state.turns)
    return (turn, run.root, run.script, *paths, *map(textfile.digest, contents))


async def _baseline(run: CheckRun, context: Context) -> CheckOutput:
    if run.changes[0].old is None and _FILE.search(run.check.command):
        return CheckOutput(0, [])
    key = _key(run, [change.old or b"" for change in run.changes], context)
    known = _baselines.pop(key, None)
    return known or await _execute(run, context)


async def _verdict(run: CheckRun, before: CheckOutput, context: Context) -> str | None:
    try:
        after = await _execute(run, context)
    except CannotRun as reason:
        return _failure(run, reason)
    if not _FILE.search(run.check.command):  # its earlier results saw other files as they were
        for key in [key for key in _baselines if run.script in key]:
            del _baselines[key]
    _baselines[_key(run, [change.new for change in run.changes], context)] = after
    if len(_baselines) > KEPT_BASELINES:
        del _baselines[next(iter(_baselines))]

    new = await asyncio.to_thread(findings.new, before.lines, after.lines, run.changes)
    if after.code == 0:  # warnings count, and "All checks passed" does not
        new = [line for line in new if findings.has_place(line)]
    if new:
        return f"{_name(run)} reports, new with this change:\n{_listing(new, context)}"
    if after.code and not before.code:
        return f"{_name(run)} passed before this change, and now exits with {after.code}."
    if after.code and not any(map(findings.has_place, after.lines)):
        said = one_line(" ".join(after.lines[-3:]), LINE_CHARS)
        return f"{_name(run)} exits with {after.code}, as it did before this change. {said}".strip()
    return None


async def _execute(run: CheckRun, context: Context) -> CheckOutput:
    output = bytearray()
    try:
        process = await context.host.spawn(run.script, run.root)
        try:
            async with asyncio.timeout(run.check.timeout):
                while data := await process.read():
                    output += data
                    if len(output) > MAX_OUTPUT_BYTES:
                        raise CannotRun(f"it printed over {MAX_OUTPUT_BYTES >> 20} MiB")
                code = await process.wait()
        finally:
            await process.stop()
    except TimeoutError:
        raise CannotRun(f"it took over {run.check.timeout:g} s") from None
    except OSError as error:
        raise CannotRun(str(error)) from None
    text = context.redact(output.decode(errors="replace"))
    if code in (126, 127):  # the shell found no program, or could not start it
        raise CannotRun(one_line(text) or f"it exited with {code}")
    if code < 0:
        raise CannotRun(f"signal {-code} ended it")
    return CheckOutput(code, await asyncio.to_thread(findings.parse, text))


def _name(run: CheckRun) -> str:
    return f"The check `{one_line(run.check.command, 100)}`"


def _failure(run: CheckRun, reason: CannotRun) -> str:
    return f"{_name(run)} could not run, so this change is unchecked: {reason}"


def _listing(lines: list[str], context: Context) -> str:
    room = context.room(REPORT_CHARS)
    shown = []
    for line in lines:
        shown.append(one_line(line, LINE_CHARS))
        room -= len(shown[-1]) + 1
        if room < 0:
            break
    if left := len(lines) - len(shown):
        shown.append(f"[{counted(left, 'more line')}]")
    return "\n".join(shown)
