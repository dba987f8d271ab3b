"""Reads Claude Code's hooks, as its settings files and plugins write them."""

import re
import shlex
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from wirecode.config.files import line
from wirecode.config.schema import Hook

EVENTS = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "UserPromptSubmit",
    "Stop",
    "StopFailure",
    "SessionStart",
    "SessionEnd",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "Notification",
)
LONGEST_S = 600  # also Claude Code's default


class _Group(Struct):
    hooks: list[Any]
    matcher: str | None = None


class _Handler(Struct):
    type: str = "command"
    command: str = ""
    args: list[str] | None = None
    timeout: Annotated[float, Meta(gt=0)] = LONGEST_S
    shell: str = "bash"
    condition: str = field(name="if", default="")
    background: bool = field(name="async", default=False)
    wakes: bool = field(name="asyncRewake", default=False)


def parse(data: object, source: str) -> tuple[list[Hook], list[str]]:
    """The hooks in the value of a "hooks" key, and a warning for each thing that is passed over."""
    if not data:
        return [], []
    if not isinstance(data, dict):
        return [], [line(f'{source}: "hooks" is ignored, since it is not an object of events')]
    hooks: list[Hook] = []
    problems: list[str] = []
    for event, groups in data.items():
        if event in EVENTS:
            hooks += _of_event(event, groups, problems)
        elif groups:
            problems.append(f"the {event} hooks are ignored, since Wirecode has no such event")
    return hooks, [line(f"{source}: {problem}") for problem in dict.fromkeys(problems)]


def _of_event(event: str, groups: object, problems: list[str]) -> list[Hook]:
    """A bad entry costs only itself."""
    hooks = []
    for entry in groups if isinstance(groups, list) else [groups]:
        try:
            group = msgspec.convert(entry, _Group)
        except msgspec.ValidationError as error:
            problems.append(f"a group of {event} hooks is ignored: {error}")
            continue
        for written in group.hooks:
            try:
                handler = msgspec.convert(written, _Handler, strict=False)
                hooks.append(_hook(event, group.matcher or "", handler))
            except ValueError as error:
                problems.append(f"a {event} hook is ignored: {error}")
                continue
            if handler.wakes:
                problems.append(f"a {event} hook has asyncRewake, but will not wake the model")
    return hooks


def _hook(event: str, matcher: str, handler: _Handler) -> Hook:
    if handler.type != "command":
        raise ValueError(f'its type is "{handler.type}", and only "command" runs here')
    if handler.shell != "bash":
        raise ValueError(f'its shell is "{handler.shell}", and only "bash" runs here')
    if not handler.command.strip():
        raise ValueError("it has no command")
    command = handler.command
    if handler.args is not None:
        command = " ".join(map(_quoted, [command, *handler.args]))
    return Hook(
        event=event,
        command=command,
        matcher=matcher,
        timeout=min(handler.timeout, LONGEST_S),
        style="claude",
        condition=handler.condition,
        background=handler.background or handler.wakes,
    )


def _quoted(word: str) -> str:
    """One word for the shell, in which only Claude Code's own placeholders are filled in."""
    pieces = re.split(r"(\$\{CLAUDE_\w+\})", word)
    quoted = (
        f'"{piece}"' if index % 2 else shlex.quote(piece)
        for index, piece in enumerate(pieces)
        if piece
    )
    return "".join(quoted) or "''"
