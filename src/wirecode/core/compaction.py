"""Compaction: when it is due, what the model is asked, and what stays.

Nothing is deleted. A compaction is one record that says from where the history is sent.
"""

from typing import Literal

from wirecode.core import records as r
from wirecode.core import replies
from wirecode.core.history import estimate, history, message_tokens, reminder, shorten, visible
from wirecode.core.logic import Features
from wirecode.core.state import Compaction, State, Turn, walk
from wirecode.core.text import clip, one_line
from wirecode.llm.messages import Message, text_of

KEPT_STEPS = 3
MOST_IN_A_ROW = 3
STAGE_CLIPS = (0, 4000, 400)  # characters of each text that the summary request keeps; 0 is all
WITHOUT_MODEL = len(STAGE_CLIPS)
SUMMARY_SHARE = 8  # a summary may take this part of the window, as a divisor
SUMMARY_ROOM = 1000  # tokens that the request must leave for the summary itself
SMALLEST_GUESS = 16_000  # an overflow that names no size teaches no window smaller than this
SHORTEST_CLIP = 200
ASK = (
    "The conversation is about to be shortened. Call no tool. Write a summary that lets you carry "
    "on without the earlier messages: what the user wants and every constraint they gave, what is "
    "done, what you learned (exact paths, names, commands, errors), and what comes next. "
    "Keep it under {words} words: more would be cut."
)


def threshold(window: int, limits: r.Limits) -> int:
    """The size of request at which to compact."""
    # A fixed reserve would fill a small window by itself and compact at every step.
    reserve = min(limits.reserve, window // 4)
    return min(int(window * limits.trigger_ratio), window - reserve)


def due(state: State) -> bool:
    return state.tokens >= threshold(state.window, state.ledger.limits)


def begin(turn: Turn, trigger: Literal["auto", "overflow"]) -> r.Record:
    if turn.compactions < MOST_IN_A_ROW:
        return r.CompactionBegin(trigger)
    message = (
        f"The request still does not fit the model's window after {MOST_IN_A_ROW} compactions. "
        "Use a model with a larger window, or the lean profile (--agent lean)."
    )
    return r.TurnStopping("failed", r.Failure("CONTEXT_OVERFLOW", message))


def overflowed(state: State, turn: Turn, named: int) -> list[r.Record]:
    window = named or max(state.tokens, SMALLEST_GUESS)
    learned = [r.WindowLearned(window)] if window < state.window else []
    if turn.compaction:
        return [*learned, r.CompactionShrink(turn.compaction.stage + 1)]
    if named and learned and state.tokens < named // 2:
        return [*learned]  # it was the output cap that did not fit, and that follows the window
    return [*learned, begin(turn, "overflow")]


def perhaps_overflowed(state: State, turn: Turn) -> list[r.Record]:
    """A large request was refused in unknown words. A shorter one shows whether size was why.

    If that is refused too, the turn fails with its history and its window as they were.
    """
    large = state.tokens >= min(SMALLEST_GUESS, state.window // 2)
    if not large or not any(link.item.role == "assistant" for link in visible(state)):
        return []
    if turn.compaction:
        stage = turn.compaction.stage + 1
        return [r.CompactionShrink(stage)] if stage < WITHOUT_MODEL else []
    if turn.compactions:  # the shorter one was taken, and what stayed is still too much
        return overflowed(state, turn, 0) if turn.compactions < MOST_IN_A_ROW else []
    return [r.CompactionBegin("overflow"), r.CompactionShrink(1)]


def request(state: State) -> tuple[list[Message], int, int]:
    """The messages of the next request, how many are stale, and the tokens left for its reply."""
    messages, stale = history(state)
    tokens = state.tokens
    if current := state.turn and state.turn.compaction:
        if current.stage:
            limit = STAGE_CLIPS[min(current.stage, WITHOUT_MODEL - 1)]
            messages = [m if m.origin == "summary" else shorten(m, limit) for m in messages]
            stale = len(messages)
            tokens = state.setup.overhead + _size(messages)
        hint = current.begin.hint
        # Paths and names make a word about two tokens.
        ask = ASK.format(words=state.window // SUMMARY_SHARE // 2)
        messages.append(reminder(f"{ask}\nThe user adds: {hint}" if hint else ask))
        tokens += message_tokens(messages[-1])
        messages += replies.summary_corrections(current)
    return messages, stale, state.window - tokens


def without_request(state: State, current: Compaction, features: Features) -> list[r.Record]:
    """What comes next if the model cannot be asked for a summary as things stand."""
    if current.stage >= WITHOUT_MODEL:
        return [complete(state, current, _outline(state), features)]
    _, _, room = request(state)
    return [r.CompactionShrink(current.stage + 1)] if room < SUMMARY_ROOM else []


def complete(state: State, current: Compaction, summary: str, features: Features) -> r.Record:
    if state.branch.history and state.branch.history.seq > current.begin.seq:
        return r.CompactionCancel("the history changed meanwhile")
    overhead = state.setup.overhead
    room = max(threshold(state.window, state.ledger.limits) - overhead, 1000)
    links = visible(state)
    messages = [link.item for link in links]
    steps = [index for index, message in enumerate(messages) if message.role == "assistant"]
    cuts = steps[-KEPT_STEPS:] or [0]
    cut = next((index for index in cuts if _size(messages[index:]) <= room // 2), cuts[-1])
    keep_from = links[cut].seq if links else current.begin.seq
    text = _with_notes(state, summary, keep_from, room, features)
    kept = messages[cut:]
    limit = 0
    while _size(kept) + estimate(text) > room * 7 // 8 and limit != SHORTEST_CLIP:
        limit = max(limit // 2 if limit else room * 2, SHORTEST_CLIP)
        kept = [shorten(message, limit) for message in messages[cut:]]
    return r.CompactionComplete(
        summary=text,
        keep_from=keep_from,
        tokens_before=state.tokens,
        tokens_after=overhead + estimate(text) + _size(kept),
        clip=limit,
    )


def _size(messages: list[Message]) -> int:
    return sum(map(message_tokens, messages))


def _fit(text: str, tokens: int) -> str:
    return clip(text, len(text) * tokens // max(estimate(text), 1))


def _with_notes(state: State, summary: str, keep_from: int, room: int, features: Features) -> str:
    """The request, features' notes and the changed files carry over whatever the summary says."""
    branch = state.branch
    typed = (
        link.seq for link in walk(branch.turns) if features.origin(link.item.input.origin).typed
    )
    requests = walk(branch.requests, next(typed, 0))
    asked = [text_of(link.item.input) for link in requests if link.seq < keep_from]
    changed = dict.fromkeys(link.item.path for link in walk(branch.files) if link.item.changed)
    summary = _fit(summary.strip(), max(room // 4, state.window // SUMMARY_SHARE))
    sections = [
        _section("Earlier messages were replaced by this summary.", summary),
        _section(
            "The current request, in the user's words:", _fit("\n\n".join(asked[::-1]), room // 4)
        ),
        *(logic.summary_notes(state) for logic in features.all),
        _section("Files changed so far:", _fit("\n".join(changed), room // 16)),
    ]
    return "\n\n".join(filter(None, sections))


def _section(title: str, body: str) -> str | None:
    return f"{title}\n{body}" if body else None


def _outline(state: State) -> str:
    """The last resort: the earlier summary, then a line for each thing said and done since."""
    lines = [state.branch.summary.summary] if state.branch.summary else []
    for link in visible(state):
        message = link.item
        if message.role != "tool" and message.text:
            lines.append(f"{message.role}: {one_line(message.text, 300)}")
        lines += [f"called {call.name} {one_line(call.arguments, 120)}" for call in message.calls]
    return "\n".join(lines) or "Nothing of note."
