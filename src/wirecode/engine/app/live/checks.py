"""The live checks. Each hides a value that the model can know only if the thing works."""

import io
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from wirecode.core.text import one_line
from wirecode.core.views import LiveLevel
from wirecode.engine.app.live.sender import SYSTEM, Sender
from wirecode.llm.messages import Media, Message, Reply, Text, Think, ToolCall, ToolSpec

Verdict = tuple[LiveLevel, str]

CACHED_TOKENS = 5000  # some hosted models cache no prefix under 4,096
CACHED_LOCALLY = 200  # a local server caches any prefix, and reads slowly
CACHE_TRIES = 3
COLOURS = {"red": "#ff0000", "green": "#00b000", "blue": "#0000ff", "yellow": "#ffff00"}
LOOK_UP = ToolSpec(
    "look_up_code",
    "Look up the code of one door.",
    {
        "type": "object",
        "properties": {"door": {"type": "string", "description": "The door's name"}},
        "required": ["door"],
    },
)


class Failed(Exception):
    """A reply came, but a session could not work with it."""


async def text(sender: Sender) -> Verdict:
    # With a session's own output cap, since that is what some servers refuse.
    reply = await sender.ask([_user("Say hello.")], usual_cap=True)
    answer = _answer(reply)
    if reply.usage is None:
        return "warning", "it answered, but reported no usage, so tokens and cost are not counted"
    return "ok", f"it said {_quoted(answer)}"


async def tool_call(sender: Sender) -> Verdict:
    history = [_user("Use the tool to look up the code of the door north, and tell me the code.")]
    await _use_results(sender, history, await _calls(sender, history))
    return "ok", "it called the tool and used the result"


async def parallel_calls(sender: Sender) -> Verdict:
    if sender.model.constrained:
        return "skipped", "a constrained reply holds one call"
    history = [
        _user("Look up the doors east and west, with two tool calls at once. Tell me both codes.")
    ]
    reply = await _calls(sender, history)
    if len(reply.message.calls) < 2:
        return "warning", "it made one call where two were asked for, so work takes more steps"
    await _use_results(sender, history, reply)
    return "ok", f"it made {len(reply.message.calls)} calls at once and used every result"


async def reasoning(sender: Sender) -> Verdict:
    effort = sender.model.effort
    if effort == "off":
        return "skipped", "the effort is off"
    thinks = "thinking" in sender.model.capabilities
    if sender.model.constrained and not thinks:
        return "skipped", "its replies are constrained, and it is not known to reason"
    if thinks and not effort:
        sender.model = replace(sender.model, effort="medium")
    try:
        return await _reasoning_returns(sender, expected=thinks)
    finally:
        sender.model = replace(sender.model, effort=effort)


async def _reasoning_returns(sender: Sender, expected: bool) -> Verdict:
    history = [
        _user(
            "The door's name is the smallest prime above 17 times 23. Think it through, "
            "look that door up with the tool, and tell me its code."
        )
    ]
    reply = await _calls(sender, history)
    parts = reply.message.content
    signed = [part for part in parts if isinstance(part, ToolCall) and _is_signed(part)]
    if not (signed or any(isinstance(part, Think) for part in parts)):
        return "warning" if expected else "skipped", "its reply held no reasoning"
    plain = tuple(
        replace(part, opaque=None) if part in signed else part
        for part in parts
        if not isinstance(part, Think)
    )
    results, _ = _results(reply)
    whole, without = (
        sender.body([*history, Message("assistant", content), *results], tools=[LOOK_UP])
        for content in (parts, plain)
    )
    await _use_results(sender, history, reply)
    if whole == without:
        return "warning", "it reasoned, but in a form that is not sent back"
    return "ok", "its reasoning went back with the result, and was accepted"


def _is_signed(call: ToolCall) -> bool:
    return "signature" in str(call.opaque or "").lower()


async def image(sender: Sender) -> Verdict:
    if "image_in" not in sender.model.capabilities:
        return "skipped", 'it is not known to see; if it does, add "image_in" to its capabilities'
    from PIL import Image

    left, right = secrets.SystemRandom().sample(list(COLOURS), 2)
    picture = Image.new("RGB", (256, 128), COLOURS[right])
    picture.paste(COLOURS[left], (0, 0, 128, 128))
    picture.save(file := io.BytesIO(), "PNG")
    sender.blobs["picture"] = file.getvalue()
    question = Text("Name the two colours in this image.")
    reply = await sender.ask([Message("user", (Media("image/png", "picture"), question))])
    answer = _answer(reply)
    if left in answer.lower() and right in answer.lower():
        return "ok", f"it saw {left} and {right}"
    raise Failed(f"the image was {left} and {right}, but it said {_quoted(answer)}")


async def cache(sender: Sender) -> Verdict:
    model = sender.model
    tokens = CACHED_LOCALLY if model.server else min(CACHED_TOKENS, model.window // 4)
    filler = "This line only makes the prompt long enough to cache.\n"  # eleven tokens or more
    # It begins anew on each run, so that a hit can only come from the request before.
    system = f"Run {secrets.token_hex(4)}. {SYSTEM}\n{filler * (tokens // 11)}"
    history = [_user("Say one.")]
    for attempt in range(CACHE_TRIES):
        reply = await sender.ask(history, system=system)
        if attempt and reply.usage and (read := reply.usage.cache_read):
            return "ok", f"{read:,} of {reply.usage.input:,} tokens came from the cache"
        history += [reply.message, _user("Say the next number.")]
    return "warning", f"no cached tokens were reported in {CACHE_TRIES} requests with one prefix"


CHECKS: dict[str, Callable[[Sender], Awaitable[Verdict]]] = {
    "text": text,
    "tool call": tool_call,
    "parallel calls": parallel_calls,
    "reasoning": reasoning,
    "image": image,
    "cache": cache,
}


def _user(words: str) -> Message:
    return Message("user", (Text(words),))


def _quoted(answer: str) -> str:
    return f'"{one_line(answer, 60)}"'


def _answer(reply: Reply) -> str:
    if reply.message.calls:
        raise Failed("it made a call where an answer was due")
    if reply.finish != "completed":
        raise Failed(f'the reply ended with "{reply.raw_finish or reply.finish}"')
    if not reply.message.text.strip():
        raise Failed("the reply held no text")
    return reply.message.text


async def _calls(sender: Sender, history: list[Message]) -> Reply:
    """A reply whose calls are all well-formed."""
    reply = await sender.ask(history, tools=[LOOK_UP])
    if not reply.message.calls:
        raise Failed(f"it made no call, and said {_quoted(_answer(reply))}")
    for call in reply.message.calls:
        with suppress(ValueError):
            if call.name == LOOK_UP.name and not call.cut_off and "door" in call.parse():
                continue
        raise Failed(f"its call was malformed: {one_line(f'{call.name} {call.arguments}', 80)}")
    return reply


def _results(reply: Reply) -> tuple[list[Message], list[str]]:
    """A result for each call, and the codes in them."""
    calls = reply.message.calls
    codes = [str(100 + secrets.randbelow(900)) for _ in calls]
    results = [
        Message("tool", (Text(f"The code is {code}."),), call_id=call.id)
        for call, code in zip(calls, codes, strict=True)
    ]
    return results, codes


async def _use_results(sender: Sender, history: list[Message], reply: Reply) -> None:
    results, codes = _results(reply)
    answer = _answer(await sender.ask([*history, reply.message, *results], tools=[LOOK_UP]))
    if missing := [code for code in codes if code not in answer]:
        raise Failed(f"the tool answered {missing[0]}, but it said {_quoted(answer)}")
