"""Agent: hand a task to a subagent."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, structs, to_builtins

from wirecode.core.actions import Action, Use
from wirecode.tools.base import Context, Dialect, Output
from wirecode.tools.ports import Assignment

DESCRIPTION = (
    "Give a task to a subagent, and get back its last message. It sees nothing of this "
    "conversation, so say all that it needs. Several calls run side by side."
)
REJOINS = True
DIALECT = Dialect(
    names=("Task", "subagent", "run_subagent"),
    fields={
        "prompt": ("task",),
        "subagent_type": ("agent_type", "agent_name", "agent"),
        "resume": ("agent_id",),
        "run_in_background": ("background",),
    },
)

_GENERAL = ("general-purpose", "general_purpose", "general", "default")  # other agents' `coder`


class Args(Struct):
    prompt: Annotated[str, Meta(min_length=1)]
    description: Annotated[str, Meta(description="A few words for the user")] = "subagent"
    subagent_type: str = "coder"
    resume: Annotated[str, Meta(description="An earlier agent_id, to continue that agent")] = ""
    run_in_background: bool = False
    isolation: Annotated[
        Literal["worktree"] | None, Meta(description="Work on its own git branch, from HEAD")
    ] = None


async def resolve(args: Args, context: Context) -> Action:
    meant = _meant(args, context)
    uses = () if meant is args else (Use("Agent", to_builtins(meant)),)
    return Action(subject=meant.subagent_type.lower(), uses=uses)


async def run(args: Args, context: Context) -> Output:
    assignment = Assignment(
        prompt=args.prompt,
        description=args.description,
        profile=_meant(args, context).subagent_type,
        resume=args.resume or None,
        background=args.run_in_background,
        isolated=args.isolation is not None,
        resume_hint=lambda id: f'To go on, call Agent with resume="{id}".',
    )
    return Output(await context.services.delegate(assignment))


def example(subject: str) -> dict[str, str]:
    return {"prompt": "anything", "subagent_type": subject}


def _meant(args: Args, context: Context) -> Args:
    name = profile_meant(args.subagent_type, context)
    return args if name == args.subagent_type else structs.replace(args, subagent_type=name)


def profile_meant(name: str, context: Context) -> str:
    """A profile that really has another agent's name for `coder` keeps it."""
    is_general = name.lower() in _GENERAL and name.lower() not in context.services.profiles
    return "coder" if is_general else name
