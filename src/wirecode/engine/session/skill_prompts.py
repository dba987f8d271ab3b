"""What `/name arguments` brings in: a skill's text, its commands' output and the files it names."""

from collections.abc import Callable

from wirecode.config.skills import Skill
from wirecode.config.templates import Command, left_to_model
from wirecode.core.text import mentions
from wirecode.engine.agent.agent import Agent
from wirecode.engine.agent.gate import FAILURES
from wirecode.permissions.policy import reading
from wirecode.tools.base import Context
from wirecode.tools.skill import shell_among

MOST_COMMANDS = 20


async def skill_text(
    skill: Skill, arguments: str, agent: Agent, context: Context, notice: Callable[[str], None]
) -> str:
    texts = []
    commands = 0
    for piece in skill.pieces(arguments):
        if not isinstance(piece, Command):
            texts.append(piece)
            continue
        commands += 1
        try:
            ran = await _run(piece, agent, context) if commands <= MOST_COMMANDS else None
        except FAILURES as failure:
            ran = context.redact(str(failure))
            notice(f"/{skill.name}: `{piece.text}`: {ran}")
        if ran is None:
            notice(f"/{skill.name}: `{piece.text}` was not run; the model is told to ask for it.")
        texts.append(left_to_model(piece) if ran is None else ran.rstrip())
    # The path is given since it may name files beside it.
    return f'<skill name="{skill.name}" path="{skill.path}">\n{"".join(texts)}\n</skill>'


async def _run(command: Command, agent: Agent, context: Context) -> str | None:
    tool = shell_among(agent.toolset.tools())
    return await agent.gate.run_unasked(tool, {"command": command.text}, context)


async def skill_files(skill: Skill, arguments: str, agent: Agent, context: Context) -> list[str]:
    """Its `@path`s. The user did not choose them, so only those that need no approval count."""
    files = []
    for path in dict.fromkeys(mentions(skill.expand(arguments))):
        try:
            real = await context.locate(path)
            if not await context.host.stat(real):
                continue
        except FAILURES:  # `@name` is ordinary text too
            continue
        if (await agent.rules.judge(reading(real, (real,)))).decision == "allow":
            files.append(path)
    return files
