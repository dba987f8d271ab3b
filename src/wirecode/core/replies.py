"""What a reply without calls means: calls after all, an answer, or work that is not finished."""

import re

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.calls import with_unique_ids
from wirecode.core.effects import DecisionInputs
from wirecode.core.history import reminder
from wirecode.core.state import Compaction, State, Turn, walk
from wirecode.core.text import one_line
from wirecode.llm import markup, phrasing
from wirecode.llm.messages import UNFINISHED, Finish, Message, Reply, Text, ToolCall, text_of

TRY_AGAIN = "try_again"  # the origin of a reminder that a reply left the work unfinished
BAD_SUMMARY = "BAD_SUMMARY"  # the code of a step that was asked for a summary and gave none
MOST_RETRIES = 3  # since the last call


class Fault(Struct, frozen=True):
    """Why a reply cannot end its turn."""

    code: str
    advice: str  # for the model
    failure: str  # for the user, once the tries have run out


CUT_OFF = Fault(
    "TRUNCATED",
    "Your reply was cut off at the output limit. Send it again, whole and shorter.",
    UNFINISHED["truncated"],
)
NO_ANSWER = Fault(
    "NO_ANSWER",
    "Your reply had no answer and no tool call. Make the next call, or give your answer.",
    "The model kept replying with neither an answer nor a tool call.",
)
CALL_AS_TEXT = Fault(
    "CALL_AS_TEXT",
    "You wrote a tool call as text, so it did not run. Make it a real tool call. "
    "If you only meant to quote it, answer again with it in `inline code`.",
    "The model kept writing its tool calls as text, so they did not run.",
)
LOST_CALL = Fault(
    "LOST_CALL",
    "Your tool call did not arrive, so it did not run. Make it again.",
    "The server kept reporting a tool call without sending one.",
)
ONLY_ANNOUNCED = Fault(
    "ONLY_ANNOUNCED",
    "You announced a step but did not take it. Make the call now, or give your final answer.",
    "The model kept announcing its next step without taking it.",
)

# No call can be written without one of these.
_CALL_MARKS = ("<", "{", "=", "*** ", "Action Input", "tool_code")
_QUOTED = r"(?m)^ {0,3}>.*|(?<!`)(`{1,2})[^`\n]+\1(?!`)"


def records(state: State, reply: Reply, inputs: DecisionInputs) -> list[r.Record]:
    """What to log for a whole reply: its message, and a change to constrained replies if due."""
    message, finish = reply.message, reply.finish
    if reply.refusal and not message.text:
        message = Message("assistant", (*message.content, Text(reply.refusal)))
    model = state.setup.model
    changeover = [r.ConfigUpdate(model.changed_over())] if model and model.may_change_over else []
    if calls := _written_calls(state, reply, inputs):
        kept = [part for part in message.content if not isinstance(part, Text)]
        message = with_unique_ids(state, Message("assistant", (*kept, *calls)))
        return [r.AppendMessage(message, "tool_calls"), *changeover]
    if changeover and not message.calls and _fault(state, message, finish, inputs) is CALL_AS_TEXT:
        # Kept in the history, it would show the model a final answer that does no work.
        said = f"The model wrote a tool call as text: {one_line(message.text, 300)}"
        return [r.StepFailed(r.Failure(CALL_AS_TEXT.code, said)), *changeover]
    return [r.AppendMessage(with_unique_ids(state, message), finish)]


def try_again(state: State, turn: Turn, finish: Finish, inputs: DecisionInputs) -> r.Record | None:
    """A reminder or the turn's failure, if the reply that would end the turn has a fault."""
    replies = (link.item for link in walk(state.branch.history) if link.item.role == "assistant")
    message = next(replies, None)
    fault = _fault(state, message, finish, inputs) if message else None
    if fault is None:
        return None
    if turn.nudged.get(TRY_AGAIN, 0) >= MOST_RETRIES:
        return r.TurnStopping("failed", r.Failure(fault.code, fault.failure))
    return r.AppendMessage(reminder(fault.advice, TRY_AGAIN))


def is_summary(reply: Reply) -> bool:
    # What comes with a call is no summary, but a line such as "Let me check."
    message = reply.message
    calls = reply.finish == "tool_calls" or message.calls or markup.only_calls(message.text)
    return bool(message.text.strip()) and not calls and reply.finish not in UNFINISHED


def summary_corrections(compaction: Compaction) -> list[Message]:
    """What follows the request for a summary, so that no retry is the same as the last."""
    text = "That was not a whole summary. No tool can run now. Write it as brief, plain text."
    return [reminder(text) for _ in range(compaction.refused)]


def _written_calls(state: State, reply: Reply, inputs: DecisionInputs) -> list[ToolCall]:
    """The calls that a reply consists of, if it is whole and holds nothing else."""
    is_whole = reply.finish in ("completed", "tool_calls")
    if not is_whole or reply.message.calls or not state.setup.tools:
        return []
    if phrasing.asks_for_example(_request(state)):
        return []
    if calls := markup.tagged_calls(reply.message.text):
        return calls
    calls = markup.json_calls(reply.message.text)
    return calls if calls and not _is_data(state, [call.name for call in calls], inputs) else []


def _is_data(state: State, names: list[str], inputs: DecisionInputs) -> bool:
    """Whether JSON in the shape of calls with these `names` is what the user asked for."""
    return phrasing.mentions_json(_request(state)) and not any(map(inputs.is_tool, names))


def _fault(state: State, message: Message, finish: Finish, inputs: DecisionInputs) -> Fault | None:
    """What keeps a reply without calls from being the turn's answer."""
    if finish == "truncated":
        return CUT_OFF
    if not message.text.strip():
        return NO_ANSWER
    if not state.setup.tools:
        return None
    if _tries_to_call(state, message.text, inputs):
        return CALL_AS_TEXT
    if finish == "tool_calls":
        return LOST_CALL
    if not phrasing.announces(message.text, _request(state)):
        return None
    # The end of a background task wakes the agent, so a step may wait for that.
    running = any(work.background for work in state.ledger.open_work.values())
    return None if running and phrasing.awaits_an_end(message.text) else ONLY_ANNOUNCED


def _tries_to_call(state: State, text: str, inputs: DecisionInputs) -> bool:
    """Whether `text` holds a call that was meant to run, and is not quoted or explained."""
    if not any(mark in text for mark in _CALL_MARKS):
        return False
    unquoted = re.sub(_QUOTED, "", text).strip()
    if len(unquoted.split()) > 1:  # a quote needs a sentence around it
        text = unquoted
    if not _holds_call(state, text, inputs):
        return False
    if phrasing.asks_for_example(_request(state)):
        return False
    prose = _prose(text)
    if phrasing.intends(prose):
        return True
    goes_on_in_prose = text.rstrip().endswith((".", "!", "?"))
    return not (goes_on_in_prose and phrasing.illustrates(prose))


def _holds_call(state: State, text: str, inputs: DecisionInputs) -> bool:
    from wirecode.llm import attempts

    if attempts.is_tagged(text) or attempts.names_a_tool(text, state.setup.tools, inputs.is_tool):
        return True
    names = list(set(markup.json_call_names(text)))
    if names and attempts.is_alone(text):
        return not _is_data(state, names, inputs)
    return any(map(inputs.is_tool, names))


def _prose(text: str) -> str:
    """What is left of each line without the markup on it."""
    return re.sub(r"[<{].*[>}]|[<{].*", "", text)


def _request(state: State) -> str:
    """The words that began this turn, without what was attached to them."""
    turns = state.branch.turns
    return text_of(turns.item.input.input[:1]) if turns else ""
