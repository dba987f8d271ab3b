"""The tool machine: gating, awaiting approval, queued, running, done. One result per call."""

import re

from msgspec.structs import replace

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.history import NOT_RUN, UNKNOWN
from wirecode.core.state import State
from wirecode.llm.messages import Message, Text, ToolCall

MOST_CALLS = 256
_PORTABLE_ID = "[A-Za-z0-9_-]{1,40}"


def with_unique_ids(state: State, message: Message) -> Message:
    """Providers repeat ids, leave them out, or use characters that another would refuse."""
    parts = list(message.content)
    taken: set[str] = set()
    for index, part in enumerate(parts):
        if isinstance(part, ToolCall):
            id = part.id
            while id in taken or id in state.ledger.call_ids or not re.fullmatch(_PORTABLE_ID, id):
                id = f"call_{state.seq}_{index}" if id == part.id else f"{id}x"
            parts[index] = replace(part, id=id)
            taken.add(id)
    return replace(message, content=tuple(parts))


def error(id: str, text: str) -> r.CallResult:
    return r.CallResult(id, (Text(text),), is_error=True)


def proceed(state: State) -> e.Decision:
    if excess := [id for id in list(state.calls)[MOST_CALLS:] if not state.calls[id].result]:
        text = f"Not run: a reply may make at most {MOST_CALLS} calls."
        return e.Decision([r.LoopEvent(error(id, text)) for id in excess])
    effects = [
        e.Run(id) if call.phase == "running" else e.Admit(id, len(call.asked))
        for id, call in state.calls.items()
        if call.phase in ("gating", "queued", "running")
    ]
    return e.Decision(effects=effects)


def stop(state: State) -> e.Decision:
    """Calls that have not begun are closed at once; running ones report how far they got."""
    waiting = [id for id, call in state.calls.items() if call.phase not in ("running", "done")]
    running = [e.Run(id) for id, call in state.calls.items() if call.phase == "running"]
    return e.Decision([r.LoopEvent(error(id, NOT_RUN)) for id in waiting], interrupted=running)


def done(state: State, effect: e.CallEffect, outcome: e.Outcome) -> list[r.Record]:
    id = effect.id
    match effect, outcome:
        case e.Admit(), r.ApprovalAsked() as asked:
            return [asked]
        case e.Admit(), r.CallStarted() as started:
            return [r.LoopEvent(started)]
        case _, e.Finished(result, records):
            return [*records, r.LoopEvent(result)]
        case _, e.Interrupted(partial):
            so_far = f" Output so far:\n{partial}" if partial else ""
            return [_cut_short(state, id, f"Interrupted while it ran, outcome unknown.{so_far}")]
        case _, r.Failure(message=message):
            return [r.LoopEvent(error(id, message))]
    raise AssertionError(f"{effect} cannot end with {outcome}")


def detach(state: State) -> list[r.Record]:
    """Only of the calls that run now: those behind them keep their order."""
    running = (id for id, call in state.calls.items() if call.phase == "running")
    return [r.CallDetached(id) for id in running if not state.calls[id].detached]


def answer(state: State, record: r.ApprovalAnswered | r.QuestionAnswered) -> list[r.Record]:
    """The first answer wins; a later one logs nothing."""
    match state.asks.get(record.id), record:
        case r.ApprovalAsked(call_id=id), r.ApprovalAnswered(decision="rejected", feedback=said):
            text = "The user rejected this call" + (f" and said: {said}" if said else ".")
            return [record, r.LoopEvent(error(id, text))]
        case (r.ApprovalAsked(), r.ApprovalAnswered()) | (r.QuestionAsked(), r.QuestionAnswered()):
            return [record]
    return []


def recover(state: State, trigger: e.Recover, goes_on: bool) -> list[r.Record]:
    """A call that began is never run again by itself, unless running it rejoins its work."""
    records: list[r.Record] = []
    for id, call in state.calls.items():
        began = call.phase == "running" or (trigger.damaged and call.phase != "done")
        if began and not (call.rejoins and goes_on):
            records.append(_cut_short(state, id, UNKNOWN))
    return records


def _cut_short(state: State, id: str, text: str) -> r.Record:
    """A subagent's work is in its log, and is lost only if the model never learns its id."""
    lines = [text]
    for work in state.ledger.work.values():
        if work.owner == r.MAIN and work.spawned and work.spawned.call_id == id:
            is_finished = work.spawned.part and work.status == "completed"
            finished = f"{work.id} ({work.description}) had completed."
            lines.append(finished if is_finished else work.spawned.resume_hint)
    return r.LoopEvent(error(id, "\n".join(lines)))
