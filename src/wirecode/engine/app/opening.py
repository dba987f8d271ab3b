"""Creating or restoring a session. No model or tool is called here."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config import profiles
from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.agent import unfinished
from wirecode.core.errors import WirecodeError, lacks_key
from wirecode.core.logic import Features
from wirecode.core.state import State
from wirecode.core.views import Options
from wirecode.engine.app import settings
from wirecode.engine.app.preparing import prepared
from wirecode.engine.feature import Feature
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.library import Library, check_profiles, load_library
from wirecode.engine.services.models import Models
from wirecode.engine.services.rulebook import open_rules
from wirecode.engine.services.targets import ToolTargets
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.engine.session.session import Session, Surroundings
from wirecode.journal.writer import Journal
from wirecode.llm import prices
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model
from wirecode.permissions.book import RuleBook

if TYPE_CHECKING:
    from wirecode.engine.unattended import Unattended


class Opener(Struct, kw_only=True):
    """One client's attempt to open a session. It gathers the `notices` for that client's user."""

    home: str
    env: Mapping[str, str]
    cwd: str
    options: Options
    features: Sequence[Feature]
    logic: Features
    clock: Clock
    hosted: bool
    unattended: "Callable[[], Unattended]"
    starts: bool = True  # False only to see whether it would open
    only_judges: bool = False  # no model is needed, but the sandbox is
    notices: list[str] = []

    async def open(self, folder: str) -> Session:
        """The session stored in `folder`, or a new one there."""
        options = self.options
        async with AsyncExitStack() as stack:
            journal = _locked(folder, stack) if os.path.isdir(folder) else None
            state = self._restore(journal) if journal else State()
            ssh = options.ssh or state.setup.ssh
            workspace = await open_workspace(
                self.home, self.env, self._folder(state, ssh), ssh, plugin_dirs=options.plugin_dirs
            )
            stack.push_async_callback(workspace.close)
            if options.needs_model or self.only_judges:
                self.features = await prepared(self.features, workspace)
            models = Models(workspace)
            stack.push_async_callback(models.close)
            tools = [tool for feature in self.features for tool in feature.tools]
            rules, about_rules = await open_rules(workspace, tools)
            terms, lapsed_rules = settings.terms(options, state, self.logic)
            terms = replace(terms, instructions=workspace.redact(terms.instructions))
            await rules.add(allow=terms.allow, deny=terms.deny, host=workspace.host)
            if rules.unreadable and options.needs_model and not options.approvals:
                problem = next(iter(rules.unreadable.values()))
                why = "Its rules are unknown and nobody is here to approve calls. Fix it first."
                raise WirecodeError("CONFIG", f"{problem}. {why}")
            library = await load_library(workspace, rules, options.skills_dirs)
            self.notices += [*workspace.warnings, *about_rules, *lapsed_rules, *library.warnings]
            profile = await self._profile(library, workspace, rules, state)
            profile = settings.with_tools(profile, terms.tools, rules.tool_names)
            model = await self._model(models, state, profile)
            limits, lapsed = settings.limits(options, workspace.config, state, self.logic)
            self.notices += lapsed
            fallbacks = await self._fallbacks(models, workspace, state, model)
            for each in (model, *fallbacks) if model and limits.max_cost else ():
                if prices.price(each, Usage(1, 1)) is None:
                    message = f"--max-cost needs a price for {each.alias}: set one in config.toml."
                    raise WirecodeError("NO_PRICE", message)
            place = await settings.place(options, workspace, state)
            mode = await settings.default_mode(
                workspace, headless=not options.approvals, sandbox=place.sandbox
            )
            spool = f"{os.path.realpath(folder)}/output"
            confined = place.sandbox and (options.needs_model or self.only_judges)
            family = state.setup.cache_key or os.path.basename(folder)
            targets = ToolTargets(workspace, rules, spool=spool, sandbox=confined, family=family)
            stack.push_async_callback(targets.close)
            await targets.get(workspace.cwd, place.add_dirs)
            # Only now, so that a mistake above leaves no empty session behind.
            journal = journal or _locked(folder, stack)
            around = Surroundings(
                options=options,
                workspace=workspace,
                library=library,
                profile=profile,
                models=models,
                targets=targets,
                clock=self.clock,
                features=self.features,
                logic=self.logic,
                hosted=self.hosted,
                unattended=self.unattended,
                resources=AsyncExitStack(),
            )
            session = Session(journal, state, around)
            if r.MAIN in journal.unsure and not options.mode:
                session.main.driver.append(r.SetMode("manual"))
            self._log_settings(session, model, limits, place=place, default_mode=mode)
            if terms != state.ledger.terms:
                session.main.driver.append(r.TermsUpdate(terms))
            if fallbacks != state.setup.fallbacks:
                session.main.driver.append(r.Fallbacks(fallbacks))
            session.main.driver.waits_for_room = options.needs_model  # only turns are worth a wait
            around.resources.push_async_exit(stack.pop_all())
            around.resources.push_async_callback(session.checkpoints.head_start.close)
        if options.needs_model and self.starts:
            self.notices += [warning for each in session.runtimes for warning in each.start()]
        return session

    def _restore(self, journal: Journal) -> State:
        state = journal.restore(r.MAIN, self.logic)
        journal.find_last_seq()
        self.notices += journal.take_problems()
        return state

    def _folder(self, state: State, ssh: str) -> str:
        """Where the session works on this machine."""
        logged = state.setup.cwd
        if not logged or ssh or self.options.cwd:
            return self.cwd
        # A rewind may be about to bring the folder back.
        if os.path.isdir(logged) or (not self.options.needs_model and state.past.spans):
            return logged
        self.notices.append(f"This session's folder, {logged}, is gone; using {self.cwd}.")
        return self.cwd

    async def _profile(
        self, library: Library, workspace: Workspace, rules: RuleBook, state: State
    ) -> profiles.Profile:
        known = library.profiles
        options = self.options
        name = options.agent.lower() or state.setup.profile or "agent"
        if options.agent_file or name.startswith("/"):
            # Named by its path, so that it is found again when the session is resumed.
            path = os.path.join(workspace.local_cwd, options.agent_file or name)
            profile = replace(await profiles.load_file(workspace.local, path), name=path)
            usable, gaps = check_profiles({path: profile}, workspace, rules, library.skills)
            self.notices += gaps
            return usable[path]
        if name not in known and options.agent:
            message = f'There is no agent "{name}" (agents: {", ".join(known)}).'
            raise WirecodeError("INVALID", message)
        if name not in known:
            gone = f'The agent profile "{name}" is no longer defined; using the default.'
            self.notices.append(gone)
        return known.get(name, known["agent"])

    async def _model(self, models: Models, state: State, profile: profiles.Profile) -> Model | None:
        logged = state.setup.chosen
        options = self.options
        if not options.needs_model:
            return None
        if logged and not (options.model or options.base_url):
            try:
                return await models.restore(logged, options.effort)
            except WirecodeError as error:
                # An imported session has only an alias, which may happen to name a preset.
                never_set_up = lacks_key(error) and not logged.base_url
                if error.code != "UNKNOWN_MODEL" and not never_set_up:
                    raise
            model = await models.resolve(effort=options.effort)
            gone = f'The model "{logged.alias}" is no longer defined; using {model.alias}.'
            self.notices.append(gone)
            return model
        if profile.model and not (options.model or logged):
            return await models.resolve(profile.model, effort=options.effort)
        name = options.model or (logged.alias if logged else "")
        return await models.resolve(name, options.base_url, options.effort)

    async def _fallbacks(
        self, models: Models, workspace: Workspace, state: State, chosen: Model | None
    ) -> tuple[Model, ...]:
        """Like a run's limits, its fallbacks hold until the work that it accepted is done."""
        given = self.options.fallback_models
        logged = state.setup.fallbacks
        if chosen is None or (logged and not given and unfinished(state, self.logic)):
            return logged
        found = []
        for name in dict.fromkeys(given or workspace.config.fallback_models):
            try:
                found.append(await models.fallback(name, chosen, self.options.effort))
            except WirecodeError as error:
                if given:
                    raise
                self.notices.append(f"fallback_models: {name} is left out: {error.message}")
        return tuple(found)

    def _log_settings(
        self,
        session: Session,
        model: Model | None,
        limits: r.Limits,
        *,
        place: settings.Place,
        default_mode: Mode,
    ) -> None:
        """Whatever this run has that the log does not say yet."""
        state = session.log.main
        workspace = session.around.workspace
        runtimes = session.runtimes
        if self.options.needs_model:
            limits = replace(limits, screened=any(each.screens_input for each in runtimes))
        records = session.main.settings(model=model, cwd=workspace.cwd, limits=limits)
        records += settings.place_records(place, state)
        if model and model.server and state.window not in (0, model.window):
            records.append(r.WindowLearned(model.window))  # the server may run with another by now
        records += settings.mode_records(self.options, state, default_mode)
        hosting = settings.hosting(self.options, workspace, runtimes) if self.hosted else None
        new = not state.ledger.created
        if new or (hosting != state.ledger.hosting and self.options.needs_model):
            records.append(r.HostingUpdate(hosting))
        records += [record for each in runtimes for record in each.opening_records(new)]
        session.main.driver.append(*records)
        if session.main.driver.stalled:
            session.main.driver.shut()
            message = f"Cannot write the log in {session.log.folder}. Is the disk full?"
            raise WirecodeError("DISK_FULL", message)


def _locked(folder: str, stack: AsyncExitStack) -> Journal:
    journal = Journal(folder)
    stack.callback(journal.close)
    return journal
