"""State as the model sees it. Every call is followed by its result, in call order."""

from msgspec.structs import replace

from wirecode.core.state import Branch, Call, Link, State, walk
from wirecode.core.text import clip
from wirecode.llm.messages import STANDALONE, Media, Message, Part, Text, Think, ToolCall

MEDIA_TOKENS = 1500
UNKNOWN = (
    "Interrupted, outcome unknown: this call began but its result was never recorded. "
    "Check its effects before you repeat it."
)
NOT_RUN = "Interrupted before it began: this call did not run."


def estimate(text: str) -> int:
    """Tokens: four ASCII characters to one, and about one for each other character."""
    wide = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    return (len(text) - wide + 3) // 4 + wide


def message_tokens(message: Message) -> int:
    """What it adds to the conversation."""
    if message.origin == STANDALONE:
        return 0
    total = 4
    for part in message.content:
        if isinstance(part, Text | Think):
            total += estimate(part.text)
        elif isinstance(part, ToolCall):
            total += estimate(part.arguments) + 8
        elif isinstance(part, Media):
            total += MEDIA_TOKENS
    return total


def reminder(text: str, origin: str = "reminder") -> Message:
    """A message of ours, marked so that the model does not take it for the user's words."""
    return Message("user", (Text(f"<system-reminder>\n{text}\n</system-reminder>"),), origin)


def awaits_standalone(state: State) -> bool:
    """Whether the next request is one message, sent without the conversation."""
    return state.branch.history is not None and state.branch.history.item.origin == STANDALONE


def result_or_unknown(call: Call) -> Message:
    return call.result or Message("tool", (Text(UNKNOWN),), call_id=call.call.id, is_error=True)


def shorten(message: Message, limit: int) -> Message:
    """`message` with each text cut to `limit` characters, and without reasoning or media."""

    def cut(part: Part) -> Part:
        if isinstance(part, ToolCall) and len(part.arguments) > limit:
            return replace(part, arguments='{"left_out": "long arguments"}')
        return Text(clip(part.text, limit)) if isinstance(part, Text) else part

    if message.origin == STANDALONE:
        return message
    parts = _without_media(message).content
    return replace(message, content=tuple(cut(p) for p in parts if not isinstance(p, Think)))


def _without_media(message: Message) -> Message:
    if not any(isinstance(part, Media) for part in message.content):
        return message
    parts = (Text(f"[{p.mime} removed]") if isinstance(p, Media) else p for p in message.content)
    return replace(message, content=tuple(parts))


def visible(state: State) -> list[Link[Message]]:
    """The messages that no summary has replaced, oldest first."""
    summary = state.branch.summary
    since = summary.keep_from if summary else 0
    links = []
    link = state.branch.history
    while link is not None and link.seq >= since:  # `walk` takes twice as long, at every step
        links.append(link)
        link = link.parent
    return links[::-1]


def history(state: State) -> tuple[list[Message], int]:
    """The messages to send, and how many of them come from before this epoch."""
    branch = state.branch
    epoch = state.epoch
    links = visible(state)
    messages = [link.item for link in links]
    stale = 0
    for link in links:
        if link.seq >= epoch:
            break
        if branch.summary and branch.summary.clip and link.seq < branch.summary.seq:
            messages[stale] = shorten(link.item, branch.summary.clip)
        elif link.seq < branch.media_from:
            messages[stale] = _without_media(link.item)
        stale += 1
    messages += map(result_or_unknown, state.calls.values())
    if branch.summary:
        return [reminder(branch.summary.summary, "summary"), *messages], stale + 1
    if messages and messages[0].role != "user":
        return [reminder("The start of this conversation was lost."), *messages], stale + 1
    return messages, stale


def added_since(earlier: Branch, state: State) -> list[Message] | None:
    """What `history` has gained since it was that of `earlier`; None if more has changed."""
    branch = state.branch
    if branch.summary is not earlier.summary or branch.media_from != earlier.media_from:
        return None
    added: list[Message] = []
    for link in walk(branch.history):
        if link is earlier.history:
            return added[::-1]
        if link.seq < state.epoch:
            break
        added.append(link.item)
    return None


def retold(state: State, *, tokens: int) -> Message:
    """The conversation as text for another agent, which may have other tools or another model."""
    lines = [state.branch.summary.summary] if state.branch.summary else []
    for link in visible(state):
        message = link.item
        if message.text:
            lines.append(f"[{message.role}] {message.text}")
        lines += [f"[call] {call.name} {call.arguments}" for call in message.calls]
    text = "\n".join(lines)
    text = clip(text, len(text) * tokens // max(estimate(text), 1))
    told = f"What the agent that started you has seen:\n<conversation>\n{text}\n</conversation>"
    return Message("user", (Text(told),), "reminder")


def last_reply(branch: Branch) -> str:
    """The text of the latest turn's last reply that has any."""
    since = branch.turns.seq if branch.turns else 0
    replies = (link.item for link in walk(branch.history, since))
    return next((m.text for m in replies if m.role == "assistant" and m.text.strip()), "")
