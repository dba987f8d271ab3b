"""What the running turn was asked to change, and how far it has got, read from the history."""

import json
import posixpath
import re
from collections.abc import Container
from contextlib import suppress
from itertools import pairwise, product

from msgspec import Struct

from wirecode.core.history import visible
from wirecode.core.state import State, walk
from wirecode.features.guided import wishes
from wirecode.llm.choices import Step, is_request, steps_of, words_of
from wirecode.llm.constrained import ATTACHED
from wirecode.llm.messages import STANDALONE, Media, Message, Text
from wirecode.tools import textfile

ORIGIN = "guided"  # of the messages that we write, some of them in the model's place


class Errand(Struct, frozen=True, kw_only=True):
    earlier: list[Message]
    turn: list[Message]  # from the request on, whatever a summary has replaced
    words: str  # of the request, and of those that joined it
    steps: list[Step]
    files: dict[str, str]  # those that the model has seen whole, as they are now
    first_seen: dict[str, str]  # the same files before any change
    unended: set[str]  # those of them without a final line break
    has_changes: bool
    tests: str | None  # the command that has to pass
    is_goal: bool  # which has its own judge, and more turns

    @property
    def changed(self) -> list[str]:
        before = self.first_seen.items()
        return [path for path, text in before if self.files.get(path, "") != text]

    @property
    def asked(self) -> list[int]:
        """Where in `turn` the requests for drafts are, but for any that other news overtook."""
        pairs = enumerate(pairwise(self.turn))
        return [at for at, (a, b) in pairs if a.origin == STANDALONE and b.role == "assistant"]

    @property
    def since_asked(self) -> list[Message]:
        return self.turn[self.asked[-1] + 1 :] if self.asked else []

    @property
    def last_draft(self) -> Message | None:
        """The reply to the latest request for a draft, if the model has said nothing since."""
        since = self.since_asked
        replies = [each for each in since if each.role == "assistant" and each.origin != ORIGIN]
        return since[0] if replies and replies == since[:1] else None

    @property
    def runs(self) -> list[Step]:
        return [step for step in self.steps if self.is_run(step)]

    def is_run(self, step: Step) -> bool:
        return step.call.name == "Bash" and argument(step, "command") == self.tests

    @property
    def since_tests(self) -> list[Step]:
        return self.steps[self.steps.index(self.runs[-1]) + 1 :] if self.runs else []

    @property
    def tests_pass(self) -> bool:
        stale = any(step.changed for step in self.since_tests)
        return bool(self.runs) and self.runs[-1].succeeded and not stale

    @property
    def tests_fail(self) -> bool:
        return bool(self.runs) and self.runs[-1].exited_badly


def errand_of(state: State) -> Errand | None:
    """None unless all that this turn was asked is to change files, in words and files alone."""
    branch = state.branch
    began = branch.turns.seq if branch.turns else 0
    messages = [link.item for link in walk(branch.history, began)][::-1]
    requests = [each for each in messages if is_request(each)]
    tools = {tool.name for tool in state.setup.tools}
    if not requests or "Write" not in tools or branch.told.get("plan"):
        return None
    if not all(map(_asks_for_change, requests)):
        return None
    start = messages.index(requests[0])
    turn = messages[start:]
    words = "\n\n".join(map(words_of, requests))
    steps = steps_of(turn)
    attached = _attached(requests)
    cwd = state.setup.cwd
    seen = [link.item for link in walk(branch.files)]
    now = {each.path: each.hash for each in reversed(seen)}
    files = _exact(_shown(attached, steps, cwd), set(now.values()))
    reads = [step for step in reversed(steps) if step.call.name == "Read"]
    first = _shown({}, reads, cwd) | _shown(attached, [], cwd)
    first = _exact(first, {each.hash for each in seen})
    if (new := wishes.new_file(words)) and new not in attached and new not in first:
        first[new] = "\n"  # it is drafted as an empty file, and Write refuses if one is there
        if not any(argument(step, "path") == new for step in steps):
            files[new] = "\n"
    return Errand(
        earlier=[link.item for link in visible(state) if link.seq < began] + messages[:start],
        turn=turn,
        words=words,
        steps=steps,
        files=_bare(files),
        first_seen=_bare(first),
        unended={path for path, text in files.items() if not text.endswith("\n")},
        has_changes=any(link.item.changed for link in walk(branch.files, began)),
        tests=wishes.test_command(words, attached) if "Bash" in tools else None,
        is_goal=bool(branch.told.get("goal")) or any(s.call.name == "UpdateGoal" for s in steps),
    )


def argument(step: Step, name: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(step.call.arguments)[name])
    return ""


def _asks_for_change(request: Message) -> bool:
    has_media = any(isinstance(part, Media) for part in request.content)
    return not has_media and wishes.is_change(words_of(request))


def _attached(requests: list[Message]) -> dict[str, str]:
    texts = (part.text for each in requests for part in each.content if isinstance(part, Text))
    return {file[1]: _unnumbered(file[2]) for file in map(ATTACHED.fullmatch, texts) if file}


def _unnumbered(text: str) -> str:
    """Read numbers the lines, except for a small model."""
    return re.sub(r"(?m)^\d+\t", "", text) if text.startswith("1\t") else text


def _shown(attached: dict[str, str], steps: list[Step], cwd: str) -> dict[str, str]:
    """What the history suggests that each file holds."""

    def short(path: str) -> str:
        return posixpath.normpath(path).removeprefix(f"{cwd}/")

    files = {short(path): text for path, text in attached.items()}
    for step in steps:
        path = short(argument(step, "path"))
        match step.call.name, step.result.is_error, step.result.content:
            case "Read", False, (Text(text), *_) if path not in files or not _is_part(step):
                files[path] = _unnumbered(text)
            case "Write", False, _ if argument(step, "mode") != "append":
                files[path] = argument(step, "content").removesuffix("\n")
            case "Edit", False, _ if path in files:
                old, new = argument(step, "old_string"), argument(step, "new_string")
                files[path] = files[path].replace(old, new) if old else ""
    return {path: text for path, text in files.items() if path != "."}  # a call without `path`


def _is_part(read: Step) -> bool:
    return bool(argument(read, "line_offset") or argument(read, "n_lines"))


def _exact(shown: dict[str, str], digests: Container[str]) -> dict[str, str]:
    """The texts, with their final line breaks, that are files to the byte.

    A draft made from any other would damage its file: from a part, a shortened line, a hidden key,
    mixed line ends, or a version that some call has changed since.
    """
    exact = {}
    for path, text in shown.items():
        for mark, line_end, last in product(("", textfile.BOM), ("\n", "\r\n", "\r"), ("\n", "")):
            saved = f"{mark}{text}{last}".replace("\n", line_end)
            if textfile.digest(saved.encode(errors="replace")) in digests:
                exact[path] = text + last
                break
    return exact


def _bare(files: dict[str, str]) -> dict[str, str]:
    return {path: text.removesuffix("\n") for path, text in files.items()}
