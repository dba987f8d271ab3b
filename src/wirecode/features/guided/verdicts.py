"""Whether a guided turn's work is done, and if not, what is wrong with it."""

import posixpath
import re

from wirecode.features.guided import blocks, drafts, failures, wishes
from wirecode.features.guided.errand import Errand, argument
from wirecode.llm.choices import Step
from wirecode.llm.messages import Message
from wirecode.tools.losses import undefined


def problem(errand: Errand) -> str:
    """What the latest calls have shown to be wrong, if a new draft could mend it."""
    if found := faults(errand):
        return "\n".join(found)
    if any(errand.is_run(step) and step.exited_badly for step in _latest(errand)):
        return failures.described(errand)
    draft = errand.last_draft
    if draft is None:
        return ""
    if any(step.result.is_error for step in errand.steps if step.call in draft.calls):
        return ""
    if _has_fragments(errand, draft):
        return f"{drafts.SUGGESTED}{draft.text}"
    if not draft.calls:
        return drafts.UNCHANGED
    return _undefined(errand) or _leftovers(errand) or _missed(errand)


def _undefined(errand: Errand) -> str:
    """A name that a change has made a Python file use, and that it neither defines nor imports."""
    for path in errand.changed:
        if path.endswith(".py") and path in errand.files:
            names = undefined(errand.files[path]) - undefined(errand.first_seen[path])
            if names:
                return f"{path} uses `{min(names)}`, but does not import or define it."
    return ""


def _has_fragments(errand: Errand, draft: Message) -> bool:
    """Beside changes that were made, a block counts only under the name of an unchanged file."""
    unplaced = blocks.unplaced(draft.text, errand.files)
    if not draft.calls:
        return bool(unplaced) or "```" not in draft.text
    names = [
        posixpath.basename(path)
        for path in errand.files
        if path not in errand.changed and _may_change(errand, path)
    ]
    return any(name in block.label for block in unplaced for name in names)


def _leftovers(errand: Errand) -> str:
    """Where a word still stands that the changes have taken out of another file."""
    before = {path: wishes.words_in(text) for path, text in errand.first_seen.items()}
    after = {path: wishes.words_in(text) for path, text in errand.files.items()}
    for word in wishes.replaced_words(errand.words):
        had = {path for path in before if word in before[path]}
        have = [path for path in after if word in after[path] and _may_change(errand, path)]
        if have and any(path in after and word not in after[path] for path in had):
            return f"`{word}` is still in {' and '.join(have)}."
    return ""


def _missed(errand: Errand) -> str:
    """A file that is as it was, though the request orders changes to it and to others."""
    targets = wishes.targets(errand.words, errand.first_seen)
    left = [path for path in targets if path not in errand.changed and _may_change(errand, path)]
    if len(targets) < 2 or not left or errand.tests_pass:
        return ""
    return f"The request is also for a change to {' and '.join(left)}, which has not been made."


def _may_change(errand: Errand, path: str) -> bool:
    return not wishes.is_off_limits(path, errand.words)


def answer(errand: Errand) -> str | None:
    """If a draft has done it all. Given another step, such a model adds needless changes."""
    draft = errand.last_draft
    # By the user, by a hook that objects to the answer, or by a folder's instructions.
    spoken_to = any(m.role == "user" and m.origin != "reminder" for m in errand.since_asked)
    if not (draft and draft.calls) or spoken_to or errand.tests_fail or problem(errand):
        return None
    failed = any(step.result.is_error for step in errand.steps if step.call in draft.calls)
    running = any(not (run.succeeded or run.result.is_error) for run in errand.runs[-1:])
    cut_off = draft.text.count("```") % 2
    known = {posixpath.basename(path) for path in errand.files}
    kinds = {posixpath.splitext(name)[1] for name in known} - {""}
    names = re.findall(r"(?<![\w-])[\w-]+\.\w+", errand.words[: wishes.LONGEST])
    unseen = any(posixpath.splitext(name)[1] in kinds and name not in known for name in names)
    if failed or running or cut_off or unseen or not wishes.needs_only_edits(errand.words):
        return None
    checked = f"`{errand.tests}` passes." if errand.tests_pass else "The change has not been run."
    return f"Changed {', '.join(errand.changed)}. {checked}"


def faults(errand: Errand) -> list[str]:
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


def _broken(errand: Errand) -> str | None:
    last = {argument(step, "path"): step for step in errand.steps if step.changed}
    return next((path for path, step in last.items() if step.broke_syntax), None)


def undone(errand: Errand) -> str:
    """Why the turn has to fail, if its work is plainly not done."""
    commands = any(step.acted for step in errand.steps)
    if errand.tests_fail:
        return f"`{errand.tests}` still fails."
    if broken := _broken(errand):
        return f"The model left a syntax error in {broken}."
    if not (errand.has_changes or commands):
        return "The model was asked for a change, and changed no file."
    return _undefined(errand) or ("" if commands else _missed(errand))
