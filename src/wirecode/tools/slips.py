"""Which tool a call means, and with what arguments, when it is not written quite as offered.

A slip with one meaning is taken, and one with two is an error. Nothing here has an effect.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from wirecode.core.actions import Use
from wirecode.core.text import one_line, to_json
from wirecode.llm.messages import Json, ToolCall
from wirecode.tools import loose_json
from wirecode.tools.base import Tool, ToolError
from wirecode.tools.builtin import BUILTIN
from wirecode.tools.repair import folded, repair, unwrap

# What chat templates and servers leave around a name: `functions.Bash:0`, `Bash<|channel|>...`.
_PREFIX = re.compile(r"\A(?:to=)?(?:functions?|tools?|default_api)[.:/]+|\Afunctions_", re.I)
_SUFFIX = re.compile(r"(?::\d{1,9}|\(\)|<\|.*)\Z", re.S)


def meant(written: str, tools: Mapping[str, Tool]) -> str | None:
    """The name of the one tool that `written` can mean to an agent with `tools`, if there is one.

    It may be a tool that comes with one of them without being listed, such as MultiEdit.
    """
    found = _candidates(written, tools)
    return found[0].spec.name if len(found) == 1 else None


def understand(name: str, arguments: str, tools: Mapping[str, Tool]) -> tuple[Tool, Json]:
    """The tool that a call means, and its arguments as that tool spells them."""
    tool = find(name, tools)
    return respell(tool, name, _decode(arguments, tool), tools=tools)


def tidied(call: ToolCall, tools: Mapping[str, Tool]) -> ToolCall:
    """The same call, in a form that providers take back: a clean name, and arguments in JSON.

    Another agent's name for a tool stays, since it says how the arguments are meant.
    """
    found = _candidates(call.name, tools)
    if call.cut_off or len(found) != 1:
        return call
    (tool,) = found
    if call.name != tool.spec.name and folded(_bare(call.name)) == folded(tool.spec.name):
        call = replace(call, name=tool.spec.name)
    try:
        call.parse()
    except ValueError:
        with suppress(ToolError):
            return replace(call, arguments=to_json(_decode(call.arguments, tool)).decode())
    return call


def find(written: str, tools: Mapping[str, Tool]) -> Tool:
    """As `meant`, but it gives the tool, or raises an error for the model."""
    found = _candidates(written, tools)
    shown = one_line(written)
    if not found:
        raise ToolError(f'There is no tool "{shown}". The tools are: {", ".join(tools)}.')
    if len(found) > 1:
        choices = " or ".join(tool.spec.name for tool in found)
        raise ToolError(f'"{shown}" could mean {choices}. Call one by its exact name.')
    return found[0]


def respell(
    tool: Tool, written: str, arguments: Json, tools: Mapping[str, Tool]
) -> tuple[Tool, Json]:
    """Repair the arguments, and follow the tool's dialect if they amount to another tool's call."""
    name = tool.spec.name
    schema = tool.spec.parameters
    dialect = tool.dialect()
    try:
        arguments = repair(unwrap(arguments, schema, written), schema, dialect)
        use = dialect.adapt(Use(name, arguments), folded(_bare(written)))
    except (ValueError, RecursionError) as problem:
        raise ToolError(f"Wrong arguments for {name}: {problem}.") from None
    if use.tool == name:
        return tool, use.arguments
    if not (other := _reachable(tools).get(use.tool)):
        raise ToolError(f"This call needs {use.tool}, and your tools are: {', '.join(tools)}.")
    return respell(other, use.tool, use.arguments, tools=tools)


def _candidates(written: str, tools: Mapping[str, Tool]) -> list[Tool]:
    """The tools that fit a name best. A tool's own name always beats another's alias."""
    if written in tools:
        return [tools[written]]
    reachable = _reachable(tools)
    bare = _bare(written)
    if bare in reachable:
        return [reachable[bare]]
    key = folded(bare)
    for group in (tools, reachable):
        if alike := [tool for name, tool in group.items() if folded(name) == key]:
            return alike
    if not key or any(
        key == folded(entry.name) for entry in BUILTIN
    ):  # it means a tool that this agent was not given
        return []
    return [tool for tool in reachable.values() if key in map(folded, tool.dialect().names)]


def _reachable(tools: Mapping[str, Tool]) -> dict[str, Tool]:
    unlisted = (each for tool in tools.values() for each in tool.dialect().unlisted())
    return {tool.spec.name: tool for tool in unlisted} | dict(tools)


def _bare(written: str) -> str:
    return _SUFFIX.sub("", _PREFIX.sub("", written.strip().strip("\"'`"))).strip()


def _decode(text: str, tool: Tool) -> Json:
    """The arguments as an object. A bare value is the tool's only required argument."""
    name = tool.spec.name
    required = tool.spec.parameters.get("required", ())
    if tool.dialect().freeform and not text.lstrip().startswith(("{", "[", '"')):
        return {required[0]: text}
    try:
        value = loose_json.arguments(text)
    except ValueError as problem:
        raise ToolError(f"The arguments for {name} are not valid JSON: {problem}.") from None
    if isinstance(value, dict):
        return value
    if len(required) == 1 and value and isinstance(value, str | list):
        return {required[0]: value}
    raise ToolError(f"The arguments for {name} must be one JSON object.")
