"""A session's MCP servers, shared by all of its agents."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from wirecode.config.schema import Mcp
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.core.views import ServerState
from wirecode.features.mcp import results, tools
from wirecode.features.mcp.catalog import McpPrompt, McpTool, full_name
from wirecode.features.mcp.errors import McpFailure
from wirecode.features.mcp.link import McpLink, Setting
from wirecode.features.mcp.settings import McpServer
from wirecode.llm.messages import Json
from wirecode.tools.base import Context, Output, Tool, ToolError

FIRST_WAIT = 5  # seconds
# Past either limit, the largest servers go behind the search tool.
MAX_DIRECT_TOOLS = 64
MAX_DIRECT_BYTES = 40_000


class Hub:
    """One link for each server. The tools on offer are collected anew whenever a link changes."""

    def __init__(
        self,
        servers: dict[str, McpServer],
        *,
        home: str,
        cwd: str,
        env: Mapping[str, str],
        child_env: Mapping[str, str],
        config: Mcp,
        changed: Callable[[], None],
        notice: Callable[[str], None],
        more_roots: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        self._setting = Setting(
            home=home,
            cwd=cwd,
            env=env,
            child_env=child_env,
            config=config,
            roots=lambda: (cwd, *more_roots()),
            changed=self._update,
            notice=notice,
        )
        self._changed = changed
        self._links = {
            name: McpLink(name, server, self._setting) for name, server in servers.items()
        }
        self._offers = self._collect()
        self._instructions = self._collect_instructions()
        self._deadline: float | None = None

    def start(self) -> None:
        for link in self._links.values():
            link.start(now=False)

    async def ready(self, needed: Collection[str] = ()) -> None:
        """Wait a little, once in a session, for servers whose tools are not known.

        Those that are `needed` get all the time that they have to start.
        """
        self._deadline = self._deadline or asyncio.get_running_loop().time() + FIRST_WAIT
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
                await _settle(link for link in self._links.values() if link.listing is None)
        unknown = [link for link in self._links.values() if link.listing is None]
        await _settle(link for link in unknown if link.name in needed)
        for link in unknown:
            if link.listing is None and link.state == "pending":
                link.tell("it is still starting, so the model lacks its tools for now")

    async def settled(self) -> None:
        await _settle(self._links.values())

    async def sync(self, servers: dict[str, McpServer], restart: str = "") -> None:
        """Follow a changed list, and try again those that failed or needed a login."""
        old = self._links
        kept = {
            n: link for n, link in old.items() if servers.get(n) == link.server and n != restart
        }
        self._links = {n: kept.get(n) or McpLink(n, s, self._setting) for n, s in servers.items()}
        self._update()
        await asyncio.gather(*(link.close() for name, link in old.items() if name not in kept))
        for link in self._links.values():
            link.start()

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links.values()))

    def statuses(self) -> list[ServerState]:
        owners = [server for server, _, _ in self._offers.values()]
        return [
            ServerState(
                name=n,
                state=link.state,
                reason=link.reason,
                transport=link.server.kind,
                tools=owners.count(n),
                stderr=link.stderr,
            )
            for n, link in self._links.items()
        ]

    def tools(self, allowed: Callable[[str], bool] = lambda _: True) -> list[Tool]:
        direct: dict[str, list[Tool]] = {}
        hidden: dict[str, list[Tool]] = {}
        for name, (server, deferred, offer) in self._offers.items():
            if allowed(name):
                tool = tools.direct(name, offer, partial(self._run, server, offer))
                group = hidden if deferred or offer.parameters is None else direct
                group.setdefault(server, []).append(tool)
        sizes = {s: len(msgspec.json.encode([tool.spec for tool in direct[s]])) for s in direct}
        for server in sorted(direct, key=lambda server: -sizes[server]):
            count = sum(map(len, direct.values()))
            size = sum(sizes[s] for s in direct)
            too_many = count > MAX_DIRECT_TOOLS or size > MAX_DIRECT_BYTES
            if too_many and self._links[server].server.deferred is None:
                hidden.setdefault(server, []).extend(direct.pop(server))
        found = {tool.spec.name: tool for group in hidden.values() for tool in group}
        listed = [tool for group in direct.values() for tool in group]
        return listed + (tools.deferred(found, sorted(hidden)) if found else [])

    def instructions(self, allowed: Callable[[str], bool]) -> dict[str, str]:
        """What each server says about its tools, if any of them is allowed."""
        in_use = {server for name, (server, _, _) in self._offers.items() if allowed(name)}
        return {name: text for name, text in self._instructions.items() if name in in_use}

    def prompts(self) -> list[McpPrompt]:
        listings = [link.listing for link in self._links.values() if link.listing]
        return [prompt for listing in listings for prompt in listing.prompts]

    async def get_prompt(self, server: str, name: str, arguments: str) -> str:
        prompt = next((p for p in self.prompts() if (p.server, p.name) == (server, name)), None)
        if not prompt:
            raise WirecodeError("MCP_PROMPT", f"MCP server {server} has no prompt {name!r}")
        try:
            values = _bind(prompt.arguments, arguments)
            result = await self._links[server].request("prompts/get", name, values)
        except McpFailure as error:
            usage = " ".join([name, *map(str.upper, prompt.arguments)])
            message = f"MCP server {server}: {one_line(str(error), 400)} (usage: {usage})"
            raise WirecodeError("MCP_PROMPT", message) from None
        return "\n\n".join(results.text_of(message["content"]) for message in result["messages"])

    async def _run(self, server: str, offer: McpTool, arguments: Json, context: Context) -> Output:
        if not (link := self._links.get(server)):
            raise ToolError(f"MCP server {server} has been removed.")
        try:
            result = await link.request(
                offer.method, offer.name, arguments, progress=context.progress, ask=context.ask
            )
        except McpFailure as error:
            result = {"isError": True, "content": [{"text": f"MCP server {server}: {error}"}]}
        return await results.output(result, context, link.hide)

    def _collect(self) -> dict[str, tuple[str, bool | None, McpTool]]:
        """Each tool's server, whether that is deferred, and the tool, by our name for it."""
        offers: dict[str, tuple[str, bool | None, McpTool]] = {}
        for name, link in sorted(self._links.items()):
            server = link.server
            only = server.enabled_tools
            listed = link.listing.tools if link.listing else ()
            # Of two names that come out alike, the one that needed no change keeps it.
            for offer in sorted(listed, key=lambda o: not full_name("", o.name).endswith(o.name)):
                if offer.name not in server.disabled_tools and (only is None or offer.name in only):
                    offers[full_name(name, offer.name, offers)] = name, server.deferred, offer
        return offers

    def _collect_instructions(self) -> dict[str, str]:
        return {
            name: link.listing.instructions
            for name, link in sorted(self._links.items())
            if link.listing and link.listing.instructions
        }

    def _update(self) -> None:
        now = self._collect(), self._collect_instructions()
        if now != (self._offers, self._instructions):
            self._offers, self._instructions = now
            self._changed()


async def _settle(links: Iterable[McpLink]) -> None:
    for link in list(links):
        if link.state == "pending":
            link.start()
            await link.settled.wait()


def _bind(names: tuple[str, ...], text: str) -> Json:
    """`name=value` words by name and the others in order; the last name takes what is left."""
    values = {}
    loose = []
    for word in re.findall(r'(?:[\w-]+=)?"[^"]*"|\S+', text):
        name, equals, value = word.partition("=")
        if equals and name in names:
            values[name] = value.strip('"')
        else:
            loose.append(word)
    free = [name for name in names if name not in values]
    if loose and not free:
        raise McpFailure("too many arguments")
    for name in free[: len(loose)]:
        words = loose if name == free[-1] else [loose.pop(0)]
        values[name] = words[0].strip('"') if len(words) == 1 else " ".join(words)
    return values
