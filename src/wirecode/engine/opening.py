"""Creating or restoring a session. No model, tool or hook is called here."""

import os
from collections.abc import Mapping
from contextlib import AsyncExitStack

from msgspec.structs import replace

from wirecode.config import instructions, profiles, skills
from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Ledger, State
from wirecode.core.views import Options
from wirecode.engine.outfitter import Outfitter
from wirecode.engine.providers import Providers
from wirecode.engine.session import Session
from wirecode.engine.workspace import Workspace, open_workspace
from wirecode.journal.writer import Journal
from wirecode.llm import prices
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model


async def open_session(
    home: str, folder: str, env: Mapping[str, str], cwd: str, options: Options
) -> tuple[Session, list[str]]:
    """The session stored in `folder`, or a new one there, and what its user should know."""
    async with AsyncExitStack() as stack:
        journal = None
        states = {r.MAIN: State()}
        notices: list[str] = []
        if os.path.isdir(folder):
            journal = Journal(folder)
            stack.callback(journal.close)
            states |= journal.restore()
            notices += journal.problems
        state = states[r.MAIN]
        ledger = state.ledger
        ssh = options.ssh or ledger.ssh
        if ledger.cwd and not ssh and not options.cwd:
            if os.path.isdir(ledger.cwd):
                cwd = ledger.cwd
            else:
                notices.append(f"This session's folder, {ledger.cwd}, is gone; using {cwd}.")
        workspace = await open_workspace(home, env, cwd, ssh)
        stack.push_async_callback(workspace.close)
        providers = Providers(workspace)
        stack.push_async_callback(providers.close)
        notices += workspace.warnings
        model = await _model(providers, ledger, options, notices)
        outfitter = await _outfitter(workspace, ledger, options, notices)
        profile = await _profile(outfitter, ledger, options, cwd, notices)
        if profile.model and options.needs_model and not (options.model or ledger.model):
            model = await providers.resolve(profile.model, effort=options.effort)
        if options.max_cost and prices.price(model, Usage(1, 1)) is None:
            message = f"--max-cost needs a price for {model.alias}: set one in config.toml."
            raise WirecodeError("NO_PRICE", message)
        added = [await workspace.real_folder(path) for path in options.add_dirs]
        add_dirs = tuple(dict.fromkeys([*ledger.add_dirs, *added]))
        sandbox = options.sandbox or workspace.config.sandbox.enabled or ledger.sandbox
        spool = f"{os.path.realpath(folder)}/output"
        roots = [workspace.cwd, *add_dirs]
        site = await workspace.site(workspace.cwd, roots, spool, sandbox and options.needs_model)

        if journal is None:  # only now, so that a mistake above leaves no empty session behind
            journal = Journal(folder)
            stack.callback(journal.close)
        session = Session(
            journal, states, workspace, providers, outfitter, options, stack.pop_all()
        )
    session.begin(profile, site, model)
    session.settings.attend_now(options.approvals, options.questions)
    wanted = {"cwd": workspace.cwd, "ssh": ssh, "add_dirs": add_dirs, "sandbox": sandbox}
    records: list[r.Record] = []
    if changed := {k: v for k, v in wanted.items() if getattr(ledger, k) != v}:
        records.append(r.ConfigUpdate(**changed))  # type: ignore[arg-type]
    if options.needs_model and model.server and state.window not in (0, model.window):
        records.append(r.WindowLearned(model.window))  # the server may run with another by now
    mode = _mode(workspace, ledger, options)
    if ledger.mode is None or (mode.mode, mode.headless) != (
        ledger.mode.mode,
        ledger.mode.headless,
    ):
        records.append(mode)
    plan_by_default = (
        workspace.config.default_plan_mode and options.approvals and not ledger.created
    )
    if (options.plan or plan_by_default) and not state.branch.plan:
        records.append(r.PlanUpdate(True))
    session.main.driver.append(*records)
    if session.main.driver.stalled:
        await session.close()
        raise WirecodeError("DISK_FULL", f"Cannot write the log in {folder}. Is the disk full?")
    if options.needs_model:
        notices += session.servers.start()
    return session, notices


async def _model(
    providers: Providers, ledger: Ledger, options: Options, notices: list[str]
) -> Model:
    logged = ledger.model
    if not options.needs_model:
        return logged or Model("none", "openai", "", "", 0)
    if logged and not (options.model or options.base_url):
        try:
            return await providers.restore(logged, options.effort)
        except WirecodeError as error:
            if error.code != "UNKNOWN_MODEL":
                raise
        model = await providers.resolve(effort=options.effort)
        notices.append(f'The model "{logged.alias}" is no longer defined; using {model.alias}.')
        return model
    name = options.model or (logged.alias if logged else "")
    return await providers.resolve(name, options.base_url, options.effort)


async def _outfitter(
    workspace: Workspace, ledger: Ledger, options: Options, notices: list[str]
) -> Outfitter:
    config = workspace.config
    where = workspace.local, workspace.host, workspace.home, workspace.project.root
    own_dirs = [os.path.join(workspace.local_cwd, path) for path in options.skills_dirs]
    for path in own_dirs:
        if not os.path.isdir(path):
            raise WirecodeError("INVALID", f"--skills-dir: {path} is not a folder.")
    text, about_text = await instructions.load_instructions(*where, workspace.cwd)
    found_skills, about_skills = await skills.discover(*where, config.extra_skill_dirs, own_dirs)
    found_profiles, about_profiles = await profiles.discover(*where, config.extra_agent_dirs)
    notices += [*about_text, *about_skills, *about_profiles]
    return Outfitter(workspace, ledger, text, found_skills, found_profiles)


async def _profile(
    outfitter: Outfitter, ledger: Ledger, options: Options, cwd: str, notices: list[str]
) -> profiles.Profile:
    known, local = outfitter.profiles, outfitter.workspace.local
    name = options.agent.lower() or ledger.profile or "agent"
    if options.agent_file or name.startswith("/"):
        # Named by its path, so that it is found again when the session is resumed.
        path = os.path.join(cwd, options.agent_file) if options.agent_file else name
        return replace(await profiles.load_file(local, path), name=path)
    if name not in known and options.agent:
        raise WirecodeError("INVALID", f'There is no agent "{name}" (agents: {", ".join(known)}).')
    if name not in known:
        notices.append(f'The agent profile "{name}" is no longer defined; using the default.')
    return known.get(name, known["agent"])


def _mode(workspace: Workspace, ledger: Ledger, options: Options) -> r.SetMode:
    headless, logged = not options.approvals, ledger.mode
    default: Mode = workspace.config.default_permission_mode or "manual"
    if options.mode:
        return r.SetMode(options.mode, headless)
    if logged and (options.keep_mode or not (headless or logged.headless)):
        return r.SetMode(logged.mode, logged.headless)
    # With nobody to ask, manual mode could do nothing at all.
    return r.SetMode("yolo" if headless and default == "manual" else default, headless)
