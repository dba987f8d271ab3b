"""What a tool call would do, known before it runs, and how to show it."""

import re
from typing import Literal

from msgspec import Struct

from wirecode.llm.messages import Json, ToolCall

Mode = Literal["manual", "edits", "yolo", "auto"]  # from strict to loose
ToolKind = Literal["read", "edit", "search", "execute", "fetch", "think", "switch_mode", "other"]


class ToolTraits(Struct, frozen=True, omit_defaults=True, array_like=True):
    """What lets a front end show a tool's calls without knowing the tool."""

    kind: ToolKind = "other"
    headline: str | None = None  # the parameter that best tells one call from another


class Display(Struct, frozen=True, omit_defaults=True):
    """How a front end shows a preview or a result, without knowing the tool."""

    kind: Literal["text", "diff", "list", "markdown", "command"] = "text"
    summary: str = ""  # one line, such as "+3 -1" or "12 matches"
    body: str = ""  # a unified diff for "diff"; when empty, the result's own text is the body
    coloured: str = ""  # the result's text with a command's own colour codes, if it wrote any


class Use(Struct, frozen=True):
    """A call as hooks and rules know it: by the tool's own name, with its own parameters."""

    tool: str
    arguments: Json
    also: tuple[str, ...] = ()  # further names by which a matcher or a rule may pick it out


class Action(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A resolved call: what the rules judge and the scheduler orders. Paths are real paths."""

    tool: str = ""  # filled in by the gate, unless the call stands in for another tool
    uses: tuple[Use, ...] = ()  # the calls that it amounts to, if it stands in for others
    subject: str = ""  # what `Tool(pattern)` is matched against: a path, command, URL or name
    reads: tuple[str, ...] = ()  # files or whole folders
    writes: tuple[str, ...] = ()
    command: str = ""  # a shell command, and where it runs
    cwd: str = ""
    unsandboxed: bool = False  # the command asks to run outside the sandbox
    network: bool = False  # reaches the network from this process
    external: bool = False  # an MCP tool or the like: its effects are unknown to us
    exclusive: bool = False  # may touch anything, so it runs alone within its agent
    waits: bool = False  # it mostly waits for something else to happen
    caution: str | None = None  # why to ask even in yolo mode, such as a private address
    confirm: str | None = None  # why only the user can let it happen, in any mode but auto
    starts_edits: bool = False  # edits follow, so its approval may accept those too
    preview: Display | None = None
    problem: str | None = None  # why it would fail as things stand, so that nobody is asked in vain


_PATCHED = r"(?m)^\*\*\* (?:Add|Delete|Update) File: *(.+)"


def headline(call: ToolCall, traits: ToolTraits) -> str:
    """The argument that best tells one call of a tool from another."""
    try:
        arguments = call.parse()
    except ValueError:
        return _files_or_text(call.arguments)
    for value in (arguments.get(traits.headline or ""), *arguments.values()):
        if isinstance(value, str):
            return _files_or_text(value)
        if value and isinstance(value, list) and all(isinstance(word, str) for word in value):
            return _files_or_text(" ".join(value))
    if all(type(value) in (int, float) for value in arguments.values()):
        return ", ".join(f"{name}: {value}" for name, value in arguments.items())
    return ""


def _files_or_text(text: str) -> str:
    """A patch is known by the files that it changes."""
    is_patch = text.lstrip().startswith("*** Begin Patch")
    return ", ".join(map(str.strip, re.findall(_PATCHED, text))) if is_patch else text
