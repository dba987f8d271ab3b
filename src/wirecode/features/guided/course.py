"""What comes next in a guided turn."""

import posixpath
import re

from wirecode.core import records as r
from wirecode.core.calls import with_unique_ids
from wirecode.core.history import reminder
from wirecode.core.logic import Records
from wirecode.core.state import State, Turn
from wirecode.core.turn import steers
from wirecode.features.guided import blocks, drafts, wishes
from wirecode.features.guided.errand import ORIGIN, Errand, argument, errand_of
from wirecode.llm import markup
from wirecode.llm.choices import Step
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
    if len(errand.steps) >= MOST_CALLS and (undone := _undone(errand)):
        return [undone]
    if _draft_is_due(errand) and (request := drafts.request(state, errand, _problem(errand))):
        return [r.AppendMessage(request)]
    if answer := _answer(errand):
        return [r.AppendMessage(Message("assistant", (Text(answer),), ORIGIN), "completed")]
    return ()


def read_reply(state: State, reply: Reply) -> Records:
    errand = errand_of(state)
    message = reply.message
    if errand is None or message.calls or reply.finish not in ("completed", "truncated"):
        return ()
    if errand.turn[-1].origin != STANDALONE:
        undone = _undone(errand) if reply.finish == "completed" else None
        return [r.AppendMessage(message, reply.finish), undone] if undone else ()
    changes = blocks.changes(message.text, errand.files, errand.words)
    calls = [
        ToolCall("", name, markup.as_json(arguments))
        for name, arguments in changes
        if not wishes.is_off_limits(arguments["path"], errand.words)
    ]
    if calls:
        return [_calls(state, Message("assistant", (*message.content, *calls)))]
    return [r.AppendMessage(message, "completed"), r.AppendMessage(reminder(NOT_APPLIED, ORIGIN))]


def _calls(state: State, message: Message) -> r.Record:
    return r.AppendMessage(with_unique_ids(state, message), "tool_calls")


def _tests_are_due(errand: Errand) -> bool:
    """They run first, and after each change until they pass. Left alone, it guesses the result."""
    if not errand.runs:
        return not errand.steps
    since = errand.steps[errand.steps.index(errand.runs[-1]) :]
    return errand.tests_fail and any(step.changed for step in since) and not _faults(errand)


def _draft_is_due(errand: Errand) -> bool:
    asked = [at for at, each in enumerate(errand.turn) if each.origin == STANDALONE]
    if len(asked) >= len(drafts.APPROACHES) or not errand.files:
        return False
    if problem := _problem(errand):
        # What a draft cannot hold, it has to do with calls: a new file, or a line of a long one.
        can_hold = wishes.needs_only_edits(errand.words) and not drafts.is_long(errand)
        return can_hold or not problem.startswith(drafts.SUGGESTED)
    if _has_changed(errand) and not errand.tests_fail:
        return False
    if errand.tests_pass:
        return False
    shown = errand.turn[asked[-1]].text if asked else ""
    return not all(drafts.file_heading(path) in shown for path in errand.files)


def _problem(errand: Errand) -> str:
    """What the latest calls have shown to be wrong, if a new draft could mend it."""
    if faults := _faults(errand):
        return "\n".join(faults)
    if any(errand.is_run(step) and step.exited_badly for step in _latest(errand)):
        return drafts.failure(errand)
    draft = errand.last_draft
    if draft is None:
        return ""
    if any(step.result.is_error for step in errand.steps if step.call in draft.calls):
        return ""
    if _has_fragments(errand, draft):
        return f"{drafts.SUGGESTED}{draft.text}"
    return _leftovers(errand) if draft.calls else drafts.UNCHANGED


def _has_fragments(errand: Errand, draft: Message) -> bool:
    """Beside changes that were made, a block counts only under the name of an unchanged file."""
    unplaced = blocks.unplaced(draft.text, errand.files)
    if not draft.calls:
        return bool(unplaced) or "```" not in draft.text
    names = [
        posixpath.basename(path)
        for path in errand.files
        if path not in errand.changed and not wishes.is_off_limits(path, errand.words)
    ]
    return any(name in block.label for block in unplaced for name in names)


def _leftovers(errand: Errand) -> str:
    """Where a word still stands that the changes have taken out of another file."""
    for word in wishes.replaced_words(errand.words):
        whole = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        had = {path for path, text in errand.first_seen.items() if whole.search(text)}
        have = [path for path, text in errand.files.items() if whole.search(text)]
        if have and had.difference(have):
            return f"`{word}` is still in {' and '.join(have)}."
    return ""


def _answer(errand: Errand) -> str | None:
    """If a draft has done it all. Given another step, such a model adds needless changes."""
    draft = errand.last_draft
    spoken_to = errand.turn[-1].role == "user"  # as by a hook that objects to the answer
    if not (draft and draft.calls) or spoken_to or errand.tests_fail or _problem(errand):
        return None
    failed = any(step.result.is_error for step in errand.steps if step.call in draft.calls)
    cut_off = draft.text.count("```") % 2
    known = {posixpath.basename(path) for path in errand.files}
    kinds = {posixpath.splitext(name)[1] for name in known} - {""}
    names = re.findall(r"[\w-]+\.\w+", errand.words[: wishes.LONGEST])
    unseen = any(posixpath.splitext(name)[1] in kinds and name not in known for name in names)
    if failed or cut_off or unseen or not wishes.needs_only_edits(errand.words):
        return None
    checked = f"`{errand.tests}` passes." if errand.tests_pass else "The change has not been run."
    return f"Changed {', '.join(errand.changed)}. {checked}"


def _faults(errand: Errand) -> list[str]:
    """What Write and Edit said against the latest changes. A refusal is not one of these."""
    marks = ("Write replaces the whole file", "new with this change:", "passed before this change")
    return [
        step.result.text
        for step in _latest(errand)
        if step.call.name in ("Write", "Edit")
        and (step.broke_syntax or any(mark in step.result.text for mark in marks))
    ]


def _latest(errand: Errand) -> list[Step]:
    """The calls of the last reply."""
    reply = next((each for each in reversed(errand.turn) if each.role == "assistant"), None)
    return [step for step in errand.steps if reply and step.call in reply.calls]


def _has_changed(errand: Errand) -> bool:
    return any(step.changed for step in errand.steps)


def _broken(errand: Errand) -> str | None:
    last = {argument(step, "path"): step for step in errand.steps if step.changed}
    return next((path for path, step in last.items() if step.broke_syntax), None)


def _undone(errand: Errand) -> r.Record | None:
    """The turn's failure, if its work is plainly not done."""
    commands = any(step.call.name == "Bash" and not step.result.is_error for step in errand.steps)
    if errand.tests_fail:
        message = f"`{errand.tests}` still fails."
    elif broken := _broken(errand):
        message = f"The model left a syntax error in {broken}."
    elif not (_has_changed(errand) or commands):
        message = "The model was asked for a change, and changed no file."
    else:
        return None
    return r.TurnStopping("failed", r.Failure("NOT_DONE", message))
