"""Which built-in tools a model is offered, and how much of each it is shown."""

from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.profiles import Profile
from wirecode.config.schema import Config
from wirecode.llm.messages import ToolSpec
from wirecode.llm.model import Model
from wirecode.prompts.circumstances import Circumstances
from wirecode.tools import table
from wirecode.tools.base import Tool

MAIN_ONLY = frozenset(
    {"AskUserQuestion", "EnterPlanMode", "ExitPlanMode"}
    | {"CreateGoal", "GetGoal", "UpdateGoal", "SetGoalBudget"}
)


class Plain(Struct, frozen=True):
    """A tool as a small model sees it. It would fill in every parameter that it was shown."""

    description: str
    parameters: tuple[str, ...]


PLAIN = {
    "Read": Plain("Show a file.", ("path",)),
    "Edit": Plain(
        "Only for long files: replace old_string, copied exactly, with new_string.",
        ("path", "old_string", "new_string"),
    ),
    "Write": Plain(
        "Change or create a file. content is the whole file, from its first line to its last.",
        ("path", "content"),
    ),
    "Grep": Plain("Find a word in the project's files.", ("pattern",)),
    "Bash": Plain("Run a shell command.", ("command",)),
    "Skill": Plain("Load a listed skill's instructions.", ("skill",)),
    "ExitPlanMode": Plain("Present your plan for approval.", ("plan",)),
    "UpdateGoal": Plain("Mark the goal complete or blocked.", ("status",)),
}


def allowed_by(lineage: Sequence[Profile], config: Config) -> Callable[[str], bool]:
    """A test of any tool's name against the profiles and the `[tools]` table."""
    enabled = config.tools.enabled or ["*"]
    return lambda name: (
        all(profile.allows(name) for profile in lineage)
        and any(fnmatchcase(name, pattern) for pattern in enabled)
        and not any(fnmatchcase(name, pattern) for pattern in config.tools.disabled)
    )


def built_in(
    lineage: Sequence[Profile],
    model: Model,
    config: Config,
    now: Circumstances,
    *,
    skills: bool,
    delegates: bool,
    sandbox: bool,
) -> list[Tool]:
    allowed = allowed_by(lineage, config)
    possible = {
        "Agent": delegates and len(lineage) <= config.subagent.max_depth,
        "Skill": skills,
        "WebSearch": config.services.moonshot_search is not None,
        "ReadMediaFile": bool({"image_in", "video_in"} & {*model.capabilities}),
    }
    if len(lineage) > 1:
        possible |= dict.fromkeys(MAIN_ONLY, False)
    # A tool that was offered stays: taking it away would lose the provider's cache.
    idle = _idle(now, model) - now.offered
    names = [n for n in table.BUILTIN if possible.get(n, True) and allowed(n) and n not in idle]
    names += [n for n in table.trained_on(model.name, names) if n not in config.tools.disabled]
    if not model.small:
        return [_for_large(table.load(name), sandbox) for name in names]
    chosen_by_user = config.tools.enabled or lineage[-1].tools is not None
    return [_for_small(table.load(name)) for name in names if chosen_by_user or name in PLAIN]


def _idle(now: Circumstances, model: Model) -> set[str]:
    """The tools that could only answer that they have nothing to work on."""
    # A plan that nobody can approve is not worth a change of tools in mid-session.
    planning = now.plan and (now.approvals or now.mode == "auto" or not now.offered)
    useful = {
        "AskUserQuestion": now.questions,
        "EnterPlanMode": now.approvals,
        "ExitPlanMode": planning or (now.approvals and not model.small),
        "GetGoal": now.goal,
        "UpdateGoal": now.goal,
        "SetGoalBudget": now.goal,
        "SearchHistory": now.compacted,
    }
    return {name for name in useful if not useful[name]}


def _for_large(tool: Tool, sandbox: bool) -> Tool:
    names = tool.spec.parameters["properties"]
    if sandbox or "unsandboxed" not in names:
        return tool
    return replace(tool, spec=_showing(tool.spec, names.keys() - {"unsandboxed"}))


def _for_small(tool: Tool) -> Tool:
    if (plain := PLAIN.get(tool.spec.name)) is None:
        return tool
    spec = replace(_showing(tool.spec, plain.parameters), description=plain.description)
    return replace(tool, spec=spec)


def _showing(spec: ToolSpec, names: Collection[str]) -> ToolSpec:
    """`spec` with only these parameters. The tool still accepts the others."""
    shown = {name: shape for name, shape in spec.parameters["properties"].items() if name in names}
    return replace(spec, parameters=spec.parameters | {"properties": shown})
