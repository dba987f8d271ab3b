"""What comes next in a guided turn."""

from wirecode.core import records as r
from wirecode.core.calls import with_unique_ids
from wirecode.core.history import awaits_standalone, reminder
from wirecode.core.logic import Records
from wirecode.core.state import State, Turn
from wirecode.core.turn import steers
from wirecode.features.guided import blocks, drafts, verdicts, wishes
from wirecode.features.guided.errand import ORIGIN, Errand, errand_of
from wirecode.llm import markup
from wirecode.llm.messages import Message, Reply, Text, ToolCall

MOST_CALLS = 24  # beyond which such a model is only wandering
NOT_APPLIED = "No file has changed yet. Make the change now."


def before_step(state: State, turn: Turn) -> Records:
    errand = None if turn.opening or steers(state) else errand_of(state)
    if errand is None or awaits_standalone(state):
        return ()
    if _tests_are_due(errand):
        return [_calls(state, Message("assistant", (_test_run(errand),), ORIGIN))]
    if len(errand.steps) >= MOST_CALLS and (failure := _failure(errand)):
        return failure
    if _draft_is_due(errand) and (
        request := drafts.request(state, errand, verdicts.problem(errand))
    ):
        return [r.AppendMessage(request)]
    if answer := verdicts.answer(errand):
        return [r.AppendMessage(Message("assistant", (Text(answer),), ORIGIN), "completed")]
    return ()


def read_reply(state: State, reply: Reply) -> Records:
    message = reply.message
    if message.calls or reply.finish not in ("completed", "truncated"):
        return ()
    errand = errand_of(state)
    if awaits_standalone(state):
        if calls := _changes(errand, message.text) if errand else []:
            return [_calls(state, Message("assistant", (*message.content, *calls)))]
        told = reminder(NOT_APPLIED, ORIGIN)
        return [r.AppendMessage(message, "completed"), r.AppendMessage(told)]
    # A command may have mended what made the tests fail.
    if errand and errand.tests_fail and any(step.acted for step in errand.since_tests):
        return [_calls(state, Message("assistant", (*message.content, _test_run(errand))))]
    return ()


def at_turn_end(state: State) -> Records:
    errand = errand_of(state)
    return _failure(errand) if errand else ()


def _changes(errand: Errand, draft: str) -> list[ToolCall]:
    calls = []
    for name, arguments in blocks.changes(draft, errand.files, errand.words):
        if name == "Write" and arguments["path"] in errand.unended:
            arguments["content"] = arguments["content"].removesuffix("\n")
        if not wishes.is_off_limits(arguments["path"], errand.words):
            calls.append(ToolCall("", name, markup.as_json(arguments)))
    return calls


def _failure(errand: Errand) -> Records:
    why = "" if errand.is_goal else verdicts.undone(errand)
    return [r.TurnStopping("failed", r.Failure("NOT_DONE", why))] if why else ()


def _calls(state: State, message: Message) -> r.Record:
    return r.AppendMessage(with_unique_ids(state, message), "tool_calls")


def _test_run(errand: Errand) -> ToolCall:
    return ToolCall("", "Bash", markup.as_json({"command": errand.tests}))


def _tests_are_due(errand: Errand) -> bool:
    """They run first, and after each change. Left alone, it guesses the result."""
    if not errand.runs:
        return bool(errand.tests) and not errand.steps
    ended = errand.tests_fail or errand.runs[-1].succeeded
    changed = any(step.changed for step in errand.since_tests)
    return ended and changed and not verdicts.faults(errand)


def _draft_is_due(errand: Errand) -> bool:
    if len(errand.asked) >= len(drafts.APPROACHES) or not errand.files:
        return False
    if problem := verdicts.problem(errand):
        # What a draft cannot hold, it has to do with calls: a new file, or a line of a long one.
        can_hold = wishes.needs_only_edits(errand.words) and not drafts.is_long(errand)
        return can_hold or not problem.startswith(drafts.SUGGESTED)
    if errand.tests_pass or (errand.has_changes and not errand.tests_fail):
        return False
    shown = errand.turn[errand.asked[-1]].text if errand.asked else ""
    return not all(drafts.fenced(path, text) in shown for path, text in errand.files.items())
