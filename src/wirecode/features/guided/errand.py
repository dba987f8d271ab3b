"""What the running turn was asked to change, and how far it has got, read from the history."""

import json
import posixpath
import re
from contextlib import suppress

from msgspec import Struct

from wirecode.core.history import visible
from wirecode.core.state import State
from wirecode.features.guided import wishes
from wirecode.llm.choices import Step, is_request, steps_of
from wirecode.llm.constrained import ATTACHED
from wirecode.llm.messages import STANDALONE, Media, Message, Text

ORIGIN = "guided"  # of the messages that we write, some of them in the model's place

# Read numbers the lines of a part of a file, and ends with a note if it shows it in another form.
_NOT_WHOLE = re.compile(r"\A\d+\t|(?:\A|\n)\[[A-Z][^\n]*\.\]\Z")


class Errand(Struct, frozen=True, kw_only=True):
    earlier: list[Message]
    turn: list[Message]  # from the request on
    words: str  # of the request
    steps: list[Step]
    files: dict[str, str]  # those that the model has seen whole, as they are now
    tests: str | None  # the command that has to pass
    first_seen: dict[str, str]  # the same files before any change

    @property
    def has_changes(self) -> bool:
        return any(step.changed for step in self.steps)

    @property
    def changed(self) -> list[str]:
        return [path for path, text in self.first_seen.items() if self.files.get(path) != text]

    @property
    def last_draft(self) -> Message | None:
        """The reply to the latest request for a draft, if the model has said nothing since."""
        asked = [at for at, each in enumerate(self.turn) if each.origin == STANDALONE]
        since = self.turn[asked[-1] :] if asked else []
        replies = [each for each in since if each.role == "assistant" and each.origin != ORIGIN]
        return replies[0] if len(replies) == 1 else None

    @property
    def runs(self) -> list[Step]:
        return [step for step in self.steps if self.is_run(step)]

    def is_run(self, step: Step) -> bool:
        return step.call.name == "Bash" and argument(step, "command") == self.tests

    @property
    def tests_pass(self) -> bool:
        return bool(self.runs) and not self.runs[-1].result.is_error

    @property
    def tests_fail(self) -> bool:
        return bool(self.runs) and self.runs[-1].exited_badly


def errand_of(state: State) -> Errand | None:
    """None unless the request is for a change to files, in words and files alone."""
    messages = [link.item for link in visible(state)]
    start = max((at for at, each in enumerate(messages) if is_request(each)), default=None)
    if start is None or not any(tool.name == "Write" for tool in state.setup.tools):
        return None
    request, turn = messages[start], messages[start:]
    words = next((part.text for part in request.content if isinstance(part, Text)), "")
    if any(isinstance(part, Media) for part in request.content) or not wishes.is_change(words):
        return None
    steps = steps_of(turn)
    attached = _attached(request)
    can_run = any(tool.name == "Bash" for tool in state.setup.tools)
    tests = wishes.test_command(words, attached) if can_run else None
    cwd = state.setup.cwd
    reads = [step for step in reversed(steps) if step.call.name == "Read"]
    return Errand(
        earlier=messages[:start],
        turn=turn,
        words=words,
        steps=steps,
        files=_files(attached, steps, cwd),
        tests=tests,
        first_seen=_files({}, reads, cwd) | _files(attached, [], cwd),
    )


def argument(step: Step, name: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(step.call.arguments)[name])
    return ""


def _attached(request: Message) -> dict[str, str]:
    found = (ATTACHED.fullmatch(part.text) for part in request.content if isinstance(part, Text))
    return {file[1]: file[2] for file in found if file and not _NOT_WHOLE.search(file[2])}


def _files(attached: dict[str, str], steps: list[Step], cwd: str) -> dict[str, str]:
    def short(path: str) -> str:
        return posixpath.normpath(path).removeprefix(f"{cwd}/")

    files = {short(path): text for path, text in attached.items()}
    for step in steps:
        path = short(argument(step, "path"))
        match step.call.name, step.result.is_error, step.result.content:
            case "Read", False, (Text(text), *_) if not _NOT_WHOLE.search(text):
                files[path] = text
            case "Write", False, _ if argument(step, "mode") != "append":
                files[path] = argument(step, "content").removesuffix("\n")
            case ("Write" | "Edit", False, _) if path in files:
                text, old = files.pop(path), argument(step, "old_string")
                if old and text.count(old) == 1:  # otherwise we cannot know the result
                    files[path] = text.replace(old, argument(step, "new_string"))
    return files
