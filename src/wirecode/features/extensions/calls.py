"""The handlers around a call."""

import copy
from collections.abc import Sequence

import msgspec

from wirecode.core.actions import Use
from wirecode.core.records import CallResult
from wirecode.engine.feature import Advice
from wirecode.extensions import Call, Result, Verdict
from wirecode.features.extensions.extension import Extension
from wirecode.features.extensions.interface import Function
from wirecode.llm.messages import Json, text_of
from wirecode.tools.base import ToolError


async def before(extensions: Sequence[Extension], agent: str, use: Use) -> Advice | None:
    """A handler that answered before another changed the arguments sees the final ones too."""
    handlers = [(each, handler) for each in extensions for handler in each.parts.before_call]
    arguments = use.arguments
    reasons = []
    outdated: list[tuple[Extension, Function]] = []
    for index, (extension, handler) in enumerate(handlers):
        verdict = await _verdict(extension, handler, _call(agent, use.tool, arguments))
        if verdict.ask is not None:
            reasons.append(f"{extension.name}: {verdict.ask}")
        if verdict.arguments not in (None, arguments):
            arguments = verdict.arguments or {}
            outdated = handlers[:index]
    for extension, handler in outdated:  # they may still object, but no longer change anything
        verdict = await _verdict(extension, handler, _call(agent, use.tool, arguments))
        if verdict.ask is not None:
            reasons.append(f"{extension.name}: {verdict.ask}")
    if arguments == use.arguments and not reasons:
        return None
    return Advice(
        arguments=arguments if arguments != use.arguments else None,
        ask="; ".join(dict.fromkeys(reasons)) or None,
    )


async def after(
    extensions: Sequence[Extension], agent: str, use: Use, result: CallResult
) -> str | None:
    seen = Result(text=text_of(result.content), is_error=result.is_error)
    added = []
    for extension in extensions:
        for handler in extension.parts.after_call:
            if text := await extension.text(handler, _call(agent, use.tool, use.arguments), seen):
                added.append(text)
    return "\n".join(added) or None


def _call(agent: str, tool: str, arguments: Json) -> Call:
    """With a copy of the arguments: what a handler changes in place must not escape the rules."""
    return Call(tool=tool, arguments=copy.deepcopy(arguments), agent=agent)


async def _verdict(extension: Extension, handler: Function, call: Call) -> Verdict:
    verdict = await extension.ask(Verdict, handler, call) or Verdict()
    if verdict.refuse is not None:
        raise ToolError(f"The extension {extension.name} refused this call: {verdict.refuse}")
    try:
        return msgspec.json.decode(msgspec.json.encode(verdict), type=Verdict)
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolError(f"The extension {extension.name} gave a bad verdict: {error}") from None
