"""What the gate would decide about a call, without making it."""

import tempfile
from collections.abc import Mapping

from msgspec.structs import replace

from wirecode.core.actions import Action
from wirecode.core.errors import WirecodeError
from wirecode.core.records import SetMode
from wirecode.core.views import Judgement
from wirecode.engine.agent.agent import Agent
from wirecode.engine.agent.gate import resolve
from wirecode.engine.app.opening import Opener
from wirecode.engine.app.settings import default_mode
from wirecode.engine.services.driver import Progress
from wirecode.llm.messages import Json
from wirecode.tools import slips, table
from wirecode.tools.base import Tool, ToolError
from wirecode.tools.builtin import BUILTIN


async def explain(opener: Opener, name: str, argument: str) -> Judgement:
    """The call is resolved by its tool and judged by the rules, in a session that is not kept."""
    opener.options = replace(opener.options, needs_model=False)
    opener.only_judges = True
    entries = [*BUILTIN, *(entry for feature in opener.features for entry in feature.tools)]
    tools = {entry.name: table.build(entry) for entry in entries}
    with tempfile.TemporaryDirectory() as scratch:
        session = await opener.open(f"{scratch}/session")
        try:
            session.audience.join(("approvals", "questions"))
            sandbox = session.log.main.setup.sandbox
            default = await default_mode(session.around.workspace, headless=False, sandbox=sandbox)
            await session.main.driver.log(SetMode(opener.options.mode or default))
            return await _judge(session.main, tools, name, argument)
        finally:
            await session.lifecycle.close()


async def _judge(agent: Agent, tools: Mapping[str, Tool], name: str, argument: str) -> Judgement:
    mode = agent.rules.mode
    if "__" in name:  # a server's tool, which may do anything
        action = Action(tool=name, external=True)
    else:
        if slips.meant(name, tools) is None:
            raise WirecodeError("INVALID", f'There is no tool "{name}" ({", ".join(tools)}).')
        tool = slips.find(name, tools)
        context = await agent.contexts.make("", Progress())
        try:
            action = await resolve(tool, tool.parse(_arguments(tool, argument)), context)
        except ToolError as refusal:
            return Judgement("deny", str(refusal), mode)
    verdict = await agent.rules.judge(action)
    return Judgement(verdict.decision, verdict.reason, mode, flag=verdict.flag)


def _arguments(tool: Tool, argument: str) -> Json:
    """A call with `argument` where rules look for it, and anything at all for the rest."""
    if tool.example:
        return tool.example(argument)
    arguments = _placeholder(tool.spec.parameters, "")
    assert isinstance(arguments, dict)
    if argument and tool.traits.headline:
        arguments[tool.traits.headline] = argument
    return arguments


def _placeholder(schema: Json, name: str) -> object:
    match schema:
        case {"enum": [first, *_]}:
            return first
        case {"type": "object"}:
            required = schema.get("required", ())
            return {key: _placeholder(schema["properties"][key], key) for key in required}
        case {"type": "array"}:
            return [_placeholder(schema["items"], name)]
        case {"type": "string"}:
            return name
    return 1
