"""MoreTools: one short tool that stands for the rare ones, whose modules load when they are used.

A call through it becomes a call to the tool that it names, before hooks and rules see it.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from wirecode.core.actions import Action, ToolTraits, Use
from wirecode.core.text import to_json
from wirecode.llm.messages import Json, ToolSpec
from wirecode.tools import table
from wirecode.tools.base import Context, Dialect, Output, Tool, ToolError
from wirecode.tools.entry import ToolEntry

NAME = "MoreTools"
_PARAMETERS = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "arguments": {"type": "object", "additionalProperties": True},
    },
}


def standing_for(entries: Sequence[ToolEntry]) -> Tool:
    names = ", ".join(entry.name for entry in entries)
    listed = ", ".join(f"{each.name}({each.hint})" if each.hint else each.name for each in entries)

    def tools() -> dict[str, Tool]:
        return {entry.name: self_explaining(entry) for entry in entries}

    def named(arguments: Json) -> list[Tool]:
        """All of them if no name is given."""
        from wirecode.tools import slips

        known = tools()
        if not (written := str(arguments.get("name") or "")):
            return list(known.values())
        if not (name := slips.meant(written, known)):
            raise ToolError(f"{NAME} takes one of these names: {names}.")
        return [known[name]]

    def adapt(use: Use, written: str) -> Use:
        given = use.arguments
        beside = {key: value for key, value in given.items() if key not in ("name", "arguments")}
        if not beside and "arguments" not in given:
            return use
        inner = given.get("arguments", {})
        if not (given.get("name") and isinstance(inner, dict)) or (inner and beside):
            raise ValueError("give the tool's `name`, and all else inside the object `arguments`")
        return Use(named(given)[0].spec.name, inner or beside)

    async def resolve(chosen: list[Tool], context: Context) -> Action:
        return Action()

    async def explain(chosen: list[Tool], context: Context) -> Output:
        return Output("\n\n".join(_manual(tool.spec) for tool in chosen))

    return Tool(
        spec=ToolSpec(NAME, f"Run {listed}. Omit arguments for help.", _PARAMETERS),
        parse=named,
        resolve=resolve,
        run=explain,
        dialect=partial(Dialect, adapt=adapt, unlisted=lambda: tools().values()),
        traits=ToolTraits("other", "name"),
    )


def self_explaining(entry: ToolEntry) -> Tool:
    """A model that guessed its arguments wrongly has not seen them, so the error shows them."""
    tool = table.build(entry)

    def parse(arguments: Json) -> object:
        try:
            return tool.parse(arguments)
        except ToolError as error:
            raise ToolError(f"{error}\n\n{_manual(tool.spec)}") from None

    return replace(tool, parse=parse)


def _manual(spec: ToolSpec) -> str:
    return f"{spec.name}: {spec.description}\nArguments: {to_json(spec.parameters).decode()}"
