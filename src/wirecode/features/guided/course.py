"""What comes next in a guided turn."""

from wirecode.core import records as r
from wirecode.core.calls import with_unique_ids
from wirecode.core.history import reminder
from wirecode.core.logic import Records
from wirecode.core.state import State, Turn
from wirecode.core.turn import steers
from wirecode.features.guided import blocks, drafts, verdicts, wishes
from wirecode.features.guided.errand import ORIGIN, Errand, errand_of
from wirecode.llm import markup
from wirecode.llm.messages import STANDALONE, Message, Reply, Text, ToolCall

MOST_CALLS = 24  # beyond which such a model is only wandering
NOT_APPLIED = "No file has changed yet. Make the change now."


def before_step(state: State, turn: Turn) -> Records:
    errand = None if turn.opening or steers(state) else errand_of(state)
    if errand is None or errand.turn[-1].origin == STANDALONE:
        return ()
    if errand.tests and _tests_are_due(errand):
        run = ToolCall("", "Bash", markup.as_json({"command": errand.tests}))
        return [_calls(state, Message("assistant", (run,), ORIGIN))]
    if len(errand.steps) >= MOST_CALLS and (undone := verdicts.undone(errand)):
        return [_failure(undone)]
    if _draft_is_due(errand) and (
        request := drafts.request(state, errand, verdicts.problem(errand))
    ):
        return [r.AppendMessage(request)]
    if answer := verdicts.answer(errand):
        return [r.AppendMessage(Message("assistant", (Text(answer),), ORIGIN), "completed")]
    return ()


def read_reply(state: State, reply: Reply) -> Records:
    errand = errand_of(state)
    message = reply.message
    if errand is None or message.calls or reply.finish not in ("completed", "truncated"):
        return ()
    if errand.turn[-1].origin != STANDALONE:
        undone = verdicts.undone(errand) if reply.finish == "completed" else ""
        return [r.AppendMessage(message, reply.finish), _failure(undone)] if undone else ()
    changes = blocks.changes(message.text, errand.files, errand.words)
    calls = [
        ToolCall("", name, markup.as_json(arguments))
        for name, arguments in changes
        if not wishes.is_off_limits(arguments["path"], errand.words)
    ]
    if calls:
        return [_calls(state, Message("assistant", (*message.content, *calls)))]
    return [r.AppendMessage(message, "completed"), r.AppendMessage(reminder(NOT_APPLIED, ORIGIN))]


def _failure(why: str) -> r.Record:
    return r.TurnStopping("failed", r.Failure("NOT_DONE", why))


def _calls(state: State, message: Message) -> r.Record:
    return r.AppendMessage(with_unique_ids(state, message), "tool_calls")


def _tests_are_due(errand: Errand) -> bool:
    """They run first, and after each change until they pass. Left alone, it guesses the result."""
    if not errand.runs:
        return not errand.steps
    since = errand.steps[errand.steps.index(errand.runs[-1]) :]
    return errand.tests_fail and any(step.changed for step in since) and not verdicts.faults(errand)


def _draft_is_due(errand: Errand) -> bool:
    asked = [at for at, each in enumerate(errand.turn) if each.origin == STANDALONE]
    if len(asked) >= len(drafts.APPROACHES) or not errand.files:
        return False
    if problem := verdicts.problem(errand):
        # What a draft cannot hold, it has to do with calls: a new file, or a line of a long one.
        can_hold = wishes.needs_only_edits(errand.words) and not drafts.is_long(errand)
        return can_hold or not problem.startswith(drafts.SUGGESTED)
    if errand.has_changes and not errand.tests_fail:
        return False
    if errand.tests_pass:
        return False
    shown = errand.turn[asked[-1]].text if asked else ""
    return not all(drafts.file_heading(path) in shown for path in errand.files)
