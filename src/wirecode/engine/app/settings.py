"""The settings of a session that is being opened: its options, over its log, over the config."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.profiles import Profile
from wirecode.config.schema import Config
from wirecode.core import agent
from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.errors import WirecodeError
from wirecode.core.logic import Features
from wirecode.core.state import State
from wirecode.core.text import clean, one_line, to_json
from wirecode.core.views import Options
from wirecode.engine.feature import Runtime
from wirecode.engine.services.rulebook import edits_mark
from wirecode.engine.services.workspace import Workspace

LAPSED = "The budget of this session's last run no longer applies; give it again to keep it."
LAPSED_RULES = "These deny rules were for this session's last run, and no longer apply: {}"


class Place(Struct, frozen=True, kw_only=True):
    ssh: str
    add_dirs: tuple[str, ...]
    sandbox: bool


async def place(options: Options, workspace: Workspace, state: State) -> Place:
    added = [await workspace.real_folder(path) for path in options.add_dirs]
    return Place(
        ssh=options.ssh or state.setup.ssh,
        add_dirs=tuple(dict.fromkeys([*state.setup.add_dirs, *added])),
        sandbox=options.sandbox or workspace.config.sandbox.enabled or state.setup.sandbox,
    )


def place_records(wanted: Place, state: State) -> list[r.Record]:
    setup = state.setup
    update = r.ConfigUpdate(
        ssh=wanted.ssh if wanted.ssh != setup.ssh else None,
        add_dirs=wanted.add_dirs if wanted.add_dirs != setup.add_dirs else None,
        sandbox=wanted.sandbox if wanted.sandbox != setup.sandbox else None,
    )
    return [update] if update != r.ConfigUpdate() else []


def limits(
    options: Options, config: Config, state: State, features: Features
) -> tuple[r.Limits, list[str]]:
    """A run's limits hold until the work that was accepted under them is done. Also, any notice."""
    logged = state.ledger.limits
    if not options.needs_model:
        return logged, []
    kept = logged if _has_work(state, features) else r.Limits()
    loop = config.loop_control
    wanted = r.Limits(
        max_steps=options.max_steps or kept.max_steps or loop.max_steps_per_turn,
        max_cost=options.max_cost or kept.max_cost,
        max_tokens=options.max_tokens or kept.max_tokens,
        max_attempts=loop.max_attempts_per_step,
        max_fruitless=loop.repeat_limit,
        reserve=loop.reserved_context_size,
        trigger_ratio=loop.compaction_trigger_ratio,
    )
    lapsed = (logged.max_cost or logged.max_tokens) and not (wanted.max_cost or wanted.max_tokens)
    return wanted, [LAPSED] if lapsed else []


def terms(options: Options, state: State, features: Features) -> tuple[r.Terms, list[str]]:
    """They hold as long as limits do, but only the same run going on keeps its allow rules."""
    logged = state.ledger.terms
    if state.ledger.created and not options.needs_model:
        return logged, []
    kept = logged if _has_work(state, features) else r.Terms()
    schema = options.output_schema
    wanted = r.Terms(
        allow=options.allow or (kept.allow if options.keep_mode else ()),
        deny=tuple(dict.fromkeys([*kept.deny, *options.deny])),
        instructions=clean(options.append_system_prompt) or kept.instructions,
        output_schema=kept.output_schema if schema is None else to_json(schema).decode(),
        tools=kept.tools if options.tools is None else options.tools,
    )
    lapsed = ", ".join(rule for rule in logged.deny if rule not in wanted.deny)
    return wanted, [LAPSED_RULES.format(lapsed)] if lapsed else []


def with_tools(profile: Profile, wanted: Sequence[str] | None, known: Collection[str]) -> Profile:
    """The main agent's profile binds its subagents too."""
    if wanted is None:
        return profile
    if unknown := [name for name in wanted if name not in known]:
        message = f'There is no tool "{one_line(unknown[0], 80)}" (tools: {", ".join(known)}).'
        raise WirecodeError("INVALID", message)
    others = [name for name in known if name not in wanted]
    return replace(profile, disallowed_tools=(*profile.disallowed_tools, *others))


def _has_work(state: State, features: Features) -> bool:
    queued = any(isinstance(item, r.TurnPrompt) for item in state.inbox.values())
    return queued or agent.unfinished(state, features)


async def default_mode(workspace: Workspace, *, headless: bool, sandbox: bool) -> Mode:
    chosen = workspace.config.default_permission_mode
    if headless and chosen in (None, "manual"):
        return "yolo"  # with nobody to ask, manual mode could do nothing at all
    if chosen in (None, "manual") and await edits_mark(workspace):
        return "edits"
    # Where commands may write the workspace unasked, a question about each edit guards nothing.
    return chosen or ("edits" if sandbox else "manual")


def mode_records(options: Options, state: State, default: Mode) -> list[r.Record]:
    logged = state.ledger.mode
    headless = not options.approvals
    if logged and not options.mode and (options.keep_mode or not (headless or logged.headless)):
        return []
    mode = options.mode or default
    if logged and (logged.mode, logged.headless) == (mode, headless):
        return []
    return [r.SetMode(mode, headless)]


def hosting(options: Options, workspace: Workspace, runtimes: Sequence[Runtime]) -> r.Hosting:
    return r.Hosting(
        cwd=workspace.local_cwd,
        keys=tuple(sorted(workspace.env.keys() - workspace.child_env.keys())),
        skills_dirs=options.skills_dirs,
        plugin_dirs=options.plugin_dirs,
        needs_client=any(runtime.needs_client for runtime in runtimes),
    )
