"""What an agent is given: its tools and its system prompt. `prompts` words both."""

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial

from wirecode.config.profiles import Profile
from wirecode.config.schema import Config
from wirecode.core import records as r
from wirecode.core.actions import ToolTraits
from wirecode.core.state import State, StateView
from wirecode.core.text import clean
from wirecode.engine.services.clock import day_of
from wirecode.engine.services.library import Library
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.workspace import Workspace
from wirecode.llm.model import Model
from wirecode.prompts import offerings, system, toolset
from wirecode.tools.base import Tool
from wirecode.tools.cards import Cards
from wirecode.tools.entry import Offer, ToolEntry

_NO_TRAITS = ToolTraits()


class Allowance:
    """What the library and the configuration allow the agents of one lineage of profiles."""

    def __init__(
        self,
        lineage: Sequence[Profile],
        entries: Sequence[ToolEntry],
        library: Library,
        config: Config,
    ) -> None:
        self.delegates = library.delegates(lineage[-1])
        self.allows = toolset.allowed_by(lineage, config)
        self.entries = [entry for entry in entries if self.allows(entry.name)]
        self.rare_traits = {e.name: ToolTraits(e.kind, e.headline) for e in self.entries if e.rare}
        self.skills = [skill for skill in library.skills.values() if skill.model_invocable]
        self.has_unlisted = cache(  # by window; listing hundreds of skills at each step is dear
            partial(offerings.has_unlisted, self.skills, self.delegates, allowed=self.allows)
        )
        self._profile = lineage[-1]
        self._latest: tuple[object, system.Prompt] | None = None

    def prompt(self, model: Model, sources: system.Sources) -> system.Prompt:
        """Siblings mostly have the same one."""
        if self._latest is None or self._latest[0] != (model, sources):
            self._latest = (model, sources), system.compose(self._profile, model, sources)
        return self._latest[1]


class Catalogue:
    """Every tool that a session could offer. `version` rises whenever the changing ones change."""

    def __init__(self, entries: Sequence[ToolEntry], cards: Cards) -> None:
        self._cards = cards
        self.entries = entries
        self.sources: list[Callable[[Callable[[str], bool]], Sequence[Tool]]] = []
        self.version = 0
        self._offered: dict[object, list[Tool]] = {}
        self._allowances: list[tuple[object, Allowance]] = []

    def allowance(self, lineage: Sequence[Profile], library: Library, config: Config) -> Allowance:
        """Subagents of one kind share theirs."""
        source = list(lineage), library.skills, library.profiles, config.tools
        for made_from, allowance in self._allowances:
            if made_from == source:
                return allowance
        allowance = Allowance(lineage, self.entries, library, config)
        self._allowances.append((source, allowance))
        return allowance

    def on_offer(
        self, entries: Sequence[ToolEntry], *, small: bool, sandbox: bool, named: tuple[str, ...]
    ) -> list[Tool]:
        """Agents that are offered the same share their tools."""
        key = tuple(entry.name for entry in entries), small, sandbox, named
        if key not in self._offered:
            self._offered[key] = toolset.on_offer(
                entries, self._cards.of, small=small, sandbox=sandbox, named=named
            )
        return list(self._offered[key])

    def changed(self) -> None:
        self.version += 1


class Toolset:
    """Works out an agent's tools from its state, and caches them while the facts stay the same."""

    def __init__(
        self,
        lineage: Sequence[Profile],
        state: State,
        *,
        log: SessionLog,
        workspace: Workspace,
        library: Library,
        catalogue: Catalogue,
        attending: Callable[[], Collection[str]],
        sections: Callable[[], Sequence[str]],
    ) -> None:
        self.delegates: dict[str, Profile] = {}
        self._lineage = lineage
        self._state = state
        self._log = log
        self._main = log.main
        self._workspace = workspace
        self._library = library
        self._catalogue = catalogue
        self._attending = attending
        self._sections = sections
        self._facts: object = None
        self._rare: list[ToolEntry] = []
        self._tools: dict[str, Tool] = {}
        self.read_library()

    def read_library(self) -> None:
        """Also after the library or the configuration has been read again."""
        self._allowance = self._catalogue.allowance(
            self._lineage, self._library, self._workspace.config
        )
        self.delegates.clear()
        self.delegates.update(self._allowance.delegates)
        self._checked: object = None

    def tools(self) -> dict[str, Tool]:
        """The same object for as long as the tools are the same."""
        model = self._state.setup.model
        assert model
        config = self._workspace.config
        attending = self._attending()
        now = self._log.revision, self._catalogue.version, attending, config
        if now == self._checked:
            return self._tools
        offer = Offer(
            model=model,
            config=config,
            main=StateView(self._main),
            own=StateView(self._state),
            depth=len(self._lineage) - 1,
            attending=attending,
            has_skills=bool(self._allowance.skills),
            has_delegates=bool(self.delegates),
            has_unlisted=self._allowance.has_unlisted(model.window),
        )
        named_by_user = bool(config.tools.enabled) or self._lineage[-1].tools is not None
        entries = toolset.chosen(self._allowance.entries, offer, named_by_user)
        sandbox = self._main.setup.sandbox
        facts = ([entry.name for entry in entries], model.small, sandbox, self._catalogue.version)
        if facts != self._facts:
            tools = self._catalogue.on_offer(
                entries,
                small=model.small,
                sandbox=sandbox,
                named=(*(config.tools.enabled or ()), *(self._lineage[-1].tools or ())),
            )
            tools += [
                tool
                for source in self._catalogue.sources
                for tool in source(self._allowance.allows)
            ]
            self._facts = facts
            self._rare = [entry for entry in entries if entry.rare]
            self._tools = {tool.spec.name: tool for tool in tools}
        self._checked = now
        return self._tools

    def offered(self) -> dict[str, Tool]:
        """Those that were worked out last, as they are before every request."""
        return self._tools

    def answering(self, name: str) -> dict[str, Tool]:
        """Those that a call may mean. A rare tool answers to its name even if it is not shown."""
        tools = self.tools()
        if name in tools or not (meant := [entry for entry in self._rare if entry.name == name]):
            return tools
        from wirecode.tools.rare import self_explaining

        return tools | {name: self_explaining(meant[0])}

    def absence(self, name: str) -> str | None:
        """Why a tool that the agent may use is not on offer, if its entry says so."""
        absence = next(
            (entry.absence for entry in self._allowance.entries if entry.name == name), None
        )
        return absence if absence and name not in self.tools() else None

    def update(self) -> tuple[r.ConfigUpdate | None, list[str]]:
        """The record that brings the log up to date, and what was cut to fit the window."""
        setup = self._state.setup
        tools = self.tools().values()
        prompt = self._prompt()
        text = clean(self._workspace.redact(prompt.text))
        specs = tuple(tool.spec for tool in tools)
        traits = {tool.spec.name: tool.traits for tool in tools if tool.traits != _NO_TRAITS}
        traits |= self._allowance.rare_traits
        update = r.ConfigUpdate(
            system=text if text != setup.system else None,
            tools=specs if specs != setup.tools else None,
            traits=traits if traits != setup.traits else None,
            keeps_epoch=not (setup.system or setup.tools),  # an import has reasoning, but neither
        )
        unchanged = update.system is None and update.tools is None and update.traits is None
        return None if unchanged else update, prompt.notices

    def is_logged(self, update: r.ConfigUpdate) -> bool:
        setup = self._state.setup
        return (
            update.system in (None, setup.system)
            and update.tools in (None, setup.tools)
            and update.traits in (None, setup.traits)
        )

    def _prompt(self) -> system.Prompt:
        setup = self._state.setup
        assert setup.model
        terms = self._main.ledger.terms
        sources = system.Sources(
            cwd=setup.cwd,
            system=self._workspace.host.system,
            shell=self._workspace.host.shell,
            first_day=day_of(self._main.ledger.created),
            sandbox=self._main.setup.sandbox,
            add_dirs=self._main.setup.add_dirs,
            instructions=self._library.instructions.text,
            skills=self._allowance.skills,
            delegates=self._allowance.delegates,
            tools=self.tools().keys(),
            sections=self._sections(),
            plugin_sections=self._library.sections,
            appended=terms.instructions,
            output_schema=terms.output_schema if self._state is self._main else None,
        )
        return self._allowance.prompt(setup.model, sources)
