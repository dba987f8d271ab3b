"""Skill: load a skill's instructions."""

from collections.abc import Mapping

from msgspec import Struct

from wirecode.core.actions import Action, Display
from wirecode.tools.base import Context, Output, Tool, ToolError

DESCRIPTION = "Load the instructions of a skill that the system prompt lists, then follow them."


class Args(Struct):
    skill: str
    args: str = ""


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.skill.lower())


async def run(args: Args, context: Context) -> Output:
    known = {name: s for name, s in context.services.skills.items() if s.model_invocable}
    if (skill := known.get(args.skill.lower())) is None:
        from wirecode.tools.search_library import nearest

        names = nearest(args.skill, {name: each.description for name, each in known.items()})
        raise ToolError(f'There is no skill "{args.skill}" (skills: {names}).')
    return Output(f"From {skill.path}:\n\n{skill.expand(args.args)}", Display(summary="loaded"))


def shell_among(tools: Mapping[str, Tool]) -> Tool:
    """The tool that runs a skill's own commands."""
    if "Bash" not in tools:
        raise ToolError("Refused: this agent may not run commands.")
    return tools["Bash"]
