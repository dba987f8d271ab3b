"""Tools that the host program registers, and runs on its own side of the contract."""

import json
import re
from collections.abc import Callable

from wirecode.core import records as r
from wirecode.core.actions import Action, Display
from wirecode.core.errors import WirecodeError
from wirecode.core.events import UserToolCall
from wirecode.core.text import to_json
from wirecode.engine.agent.toolset import Catalogue
from wirecode.engine.services.clients import Clients
from wirecode.engine.services.driver import Drivers
from wirecode.llm.messages import Json, ToolSpec
from wirecode.tools.base import Context, Output, Tool, ToolError


class UserTools:
    """Holds each registered tool for as long as the client that runs it is connected."""

    def __init__(
        self,
        clients: Clients,
        catalogue: Catalogue,
        drivers: Drivers,
        may_offer: Callable[[str], bool],
    ) -> None:
        self._may_offer = may_offer
        self._clients = clients
        self._catalogue = catalogue
        self._drivers = drivers
        self._tools: dict[str, Tool] = {}

    def tools(self, allowed: Callable[[str], bool]) -> list[Tool]:
        return [tool for name, tool in sorted(self._tools.items()) if allowed(name)]

    async def register(self, client: str, spec: ToolSpec, read_only: bool) -> None:
        import jsonschema_rs

        name = spec.name
        owner = self._clients.named(client)
        portable = re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,63}", name)
        taken = any(entry.name == name for entry in self._catalogue.entries)
        if not portable or taken or "__" in name[:5]:  # as in the prefix of a server's tools
            raise WirecodeError(
                "INVALID", f'"{name}" is taken, or is not a name that models accept.'
            )
        if not self._may_offer(name):
            problem = f"The model would never get {name}: the agent's profile or [tools] lacks it."
            raise WirecodeError("INVALID", f"{problem} List it in the `tools` of a profile.")
        try:
            if spec.parameters.get("type") != "object":
                raise ValueError('its "type" must be "object"')
            validator = jsonschema_rs.validator_for(spec.parameters, retriever=_no_download)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0]
            raise WirecodeError("INVALID", f"The schema of {name} is not valid: {reason}") from None

        def parse(arguments: Json) -> str:
            text = to_json(arguments).decode()
            if problem := next(validator.iter_errors(json.loads(text)), None):
                raise ToolError(f"Wrong arguments for {name}: {problem.message}")
            return text

        async def resolve(arguments: str, context: Context) -> Action:
            preview = Display(body=arguments)
            return Action(external=not read_only, exclusive=not read_only, preview=preview)

        async def run(arguments: str, context: Context) -> Output:
            agent = context.services.agent
            id = context.call_id
            call = UserToolCall(f"{agent}/{id}", id, name, arguments=arguments, agent=agent)
            return Output(await owner.run(call))

        def withdraw() -> None:
            if self._tools.get(name) is tool:  # or a later client has taken the name over
                del self._tools[name]
                self._catalogue.changed()

        tool = self._tools[name] = Tool(spec, parse, resolve=resolve, run=run)
        owner.on_leave.append(withdraw)
        await self._drivers.main.log(r.RegisterUserTool(spec, read_only))
        self._catalogue.changed()


def _no_download(uri: str) -> Json:
    raise ValueError(f"it refers to {uri}")
