"""What `/name arguments` brings in: a skill's text, its commands' output and the files it names."""

from collections.abc import Callable
from contextlib import suppress

from wirecode.config.files import line
from wirecode.config.skills import Skill
from wirecode.config.templates import InlineCommand, left_to_model
from wirecode.core.errors import WirecodeError
from wirecode.core.records import TurnTerms
from wirecode.core.text import mentions
from wirecode.engine.agent.agent import Agent
from wirecode.engine.agent.gate import FAILURES
from wirecode.engine.services.models import Models
from wirecode.llm import prices
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model
from wirecode.permissions.patterns import read_pattern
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
        if not isinstance(piece, InlineCommand):
            texts.append(piece)
            continue
        commands += 1
        try:
            ran = await _run(piece, skill, agent, context) if commands <= MOST_COMMANDS else None
        except FAILURES as failure:
            ran = context.redact(str(failure))
            notice(f"/{skill.name}: `{piece.text}`: {ran}")
        if ran is None:
            notice(f"/{skill.name}: `{piece.text}` was not run; the model is told to ask for it.")
        texts.append(left_to_model(piece) if ran is None else ran.rstrip())
    # The path is given since it may name files beside it.
    return f'<skill name="{skill.name}" path="{skill.path}">\n{"".join(texts)}\n</skill>'


async def _run(command: InlineCommand, skill: Skill, agent: Agent, context: Context) -> str | None:
    tool = shell_among(agent.toolset.tools())
    return await agent.gate.run_unasked(tool, {"command": command.text}, context, _rules(skill))


def _rules(skill: Skill) -> tuple[str, ...]:
    """Those of its allow rules that can be read. The others allow nothing."""
    readable = []
    for rule in skill.allowed:
        with suppress(ValueError):
            readable.append(read_pattern(rule).text)
    return tuple(readable)


async def skill_terms(
    skill: Skill, agent: Agent, models: Models, notice: Callable[[str], None]
) -> TurnTerms | None:
    """Its allow rules and its model. What cannot be had is told, and the skill runs without."""
    allowed = _rules(skill)
    if skill.untrusted:
        notice(f"/{skill.name}: its allowed-tools wait for `wirecode trust` and a new session.")
    if unreadable := [rule for rule in skill.allowed if rule not in allowed]:
        notice(line(f"/{skill.name}: {', '.join(unreadable)} in its allowed-tools is no rule."))
    model = None
    try:
        model = await _model(skill.model, agent, models) if skill.model else None
    except WirecodeError as error:
        notice(line(f"/{skill.name} runs with the session's model: {error}"))
    return TurnTerms(allowed, model) if allowed or model else None


async def _model(name: str, agent: Agent, models: Models) -> Model | None:
    """None if it is the session's own."""
    model = await models.resolve_foreign(name)
    chosen = agent.state.setup.chosen
    if chosen and chosen.alias == model.alias:
        return None
    if agent.state.ledger.limits.max_cost and prices.price(model, Usage(1, 1)) is None:
        raise WirecodeError("NO_PRICE", f"--max-cost needs a price for {model.alias}.")
    return model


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
