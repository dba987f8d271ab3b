"""Servers' tools as ours: one each, or behind a search tool and a call tool."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from wirecode.core.actions import Action, Display, Use
from wirecode.core.text import clip, one_line
from wirecode.features.mcp.catalog import McpTool, problems
from wirecode.llm.messages import Json, ToolSpec
from wirecode.tools.base import Context, Dialect, Output, Tool, ToolError

SEARCH = "McpSearch"
CALL = "McpCall"
DETAILED = 5  # matches shown with their schema
NAMED = 200  # and by name alone

Run = Callable[[Json, Context], Awaitable[Output]]

_QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
_CALL_FIELDS = {
    "name": {"type": "string"},
    "arguments": {"type": "object", "additionalProperties": True},
}
_CALL = {"type": "object", "properties": _CALL_FIELDS, "required": ["name"]}


def direct(name: str, offer: McpTool, run: Run) -> Tool:
    async def resolve(arguments: Json, context: Context) -> Action:
        preview = Display(body=clip(json.dumps(arguments, indent=2, ensure_ascii=False), 20_000))
        return Action(
            tool=name,
            uses=(Use(name, arguments),),
            external=True,
            exclusive=not offer.read_only,
            preview=preview,
        )

    spec = ToolSpec(name, offer.description, offer.parameters or offer.schema)
    dialect = partial(Dialect, names=(offer.name, name.removeprefix("mcp__")))
    return Tool(spec, partial(_check, offer.schema), resolve=resolve, run=run, dialect=dialect)


def deferred(tools: Mapping[str, Tool], servers: list[str]) -> list[Tool]:
    """Two tools that stand for `tools`, and read the same however those change."""

    async def harmless(arguments: Json, context: Context) -> Action:
        return Action()

    async def search(arguments: Json, context: Context) -> Output:
        return Output(_search([tool.spec for tool in tools.values()], arguments["query"]))

    def parse(arguments: Json) -> tuple[Tool, Json]:
        from wirecode.tools import slips

        written = _check(_CALL, arguments)["name"]
        if not (name := slips.meant(written, tools)):
            raise ToolError(f"No tool is called {written!r}. Use {SEARCH} to find one.")
        beside = {key: value for key, value in arguments.items() if key not in _CALL_FIELDS}
        if beside and arguments.get("arguments"):
            raise ToolError(f"Invalid arguments: {', '.join(beside)} must be inside `arguments`.")
        tool, inner = slips.respell(
            tools[name], written, arguments.get("arguments") or beside, tools={}
        )
        return tool, tool.parse(inner)

    about_search = (
        f"Find tools of these MCP servers: {', '.join(servers)}. Give keywords or a tool's name to"
        f" get its schema, or an empty query to list names. Run what you find with {CALL}."
    )
    about_call = f"Run a tool found with {SEARCH}, by its full name."
    return [
        Tool(
            spec=ToolSpec(SEARCH, about_search, _QUERY),
            parse=partial(_check, _QUERY),
            resolve=harmless,
            run=search,
        ),
        Tool(
            spec=ToolSpec(CALL, about_call, _CALL),
            parse=parse,
            resolve=lambda call, context: call[0].resolve(call[1], context),
            run=lambda call, context: call[0].run(call[1], context),
            dialect=partial(Dialect, unlisted=tools.values),
        ),
    ]


def _check(schema: Json, arguments: Json) -> Json:
    try:
        wrong = problems(schema, arguments)
    except ValueError as error:  # such as a lone surrogate, or nesting past the validator's limit
        wrong = one_line(str(error))
    if wrong:
        raise ToolError(f"Invalid arguments: {wrong}")
    return arguments


def _search(specs: list[ToolSpec], query: str) -> str:
    words = set(re.findall(r"[^\W_]+", query.lower())[:30])

    def score(spec: ToolSpec) -> int:
        name = spec.name.lower()
        description = spec.description.lower()
        parts = re.split("[_-]", name)
        return sum(
            2 * (word in parts) + 2 * (word in name) + (word in description) for word in words
        )

    found = [spec for spec in specs if query.strip() in (spec.name, spec.name.rpartition("__")[2])]
    found = found or sorted(filter(score, specs), key=score, reverse=True)
    lines = [
        f"{spec.name}: {spec.description}\n{json.dumps(spec.parameters, ensure_ascii=False)}\n"
        for spec in found[:DETAILED]
    ]
    if rest := [spec.name for spec in (found[DETAILED:] if found else specs)]:
        shown = rest[: NAMED // 10 if found else NAMED]
        title = "Other matches" if found else "No match. Tools" if words else "Tools"
        lines.append(f"{title} ({len(shown)} of {len(rest)}): {', '.join(shown)}")
    return "\n".join(lines)
