"""Which actions a small, constrained model may take next. Pure.

Such a model ignores advice, but cannot ignore its schema. The schema is no part of the prompt, so
changing it at every step costs nothing in the server's cache.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from wirecode.llm.messages import Message, Text, ToolCall, ToolSpec

ANSWER = "final answer"  # no tool can have a space in its name
SHORT_FILE = 900  # characters; it rewrites such a file more reliably than it quotes a part
PATIENCE = 4  # calls after which it may answer a request for a change without having made one
_CHANGES = ("Edit", "Write")
_ACTIONS = ("Bash", "Agent", "mcp__")
_BAD_ENDS = ("Exit code ", "Killed by signal ", "Timed out after ")
_RUNS_ON = re.compile(r"\ntask_id: \S+$", re.M)
_ASKS_FOR_CHANGE = re.compile(
    r"\b(fix|add|rename|change|update|remove|delete|implement|create|replace|refactor|make"
    r"|should)\b",
    re.I,
)
_MAY_WANT_WORDS = re.compile(
    r"\?|\b(explain|describe|tell|show|list|suggest|review|plan|how|don't|do not)\b", re.I
)


class Step(Struct, frozen=True):
    call: ToolCall
    result: Message

    @property
    def changed(self) -> bool:
        return self.call.name in _CHANGES and not self.result.is_error

    @property
    def broke_syntax(self) -> bool:
        return "\nSyntax error:" in self.result.text

    @property
    def acted(self) -> bool:
        """Whether it may have changed files that it does not name."""
        return self.call.name.startswith(_ACTIONS) and not self.result.is_error

    @property
    def succeeded(self) -> bool:
        """Of a command: it has ended, and well."""
        return not self.result.is_error and not _RUNS_ON.search(self.result.text)

    @property
    def exited_badly(self) -> bool:
        return self.result.is_error and any(end in self.result.text for end in _BAD_ENDS)


def allowed(messages: Sequence[Message], actions: Sequence[ToolSpec]) -> list[ToolSpec]:
    """Those of `actions`, the answer among them, that the next reply may take. Never none."""
    start = max((at for at, each in enumerate(messages) if is_request(each)), default=0)
    turn = messages[start:]
    names = _withheld(turn, steps_of(turn), [action.name for action in actions])
    return [action for action in actions if action.name not in names]


def steps_of(turn: Sequence[Message]) -> list[Step]:
    calls = {call.id: call for message in turn for call in message.calls}
    return [Step(calls[each.call_id], each) for each in turn if each.call_id in calls]


def _withheld(turn: Sequence[Message], steps: list[Step], tools: list[str]) -> set[str]:
    names = _repeated(steps)
    failed = steps[-1].call.name if steps and steps[-1].result.is_error else None
    can_write = "Write" in tools and "Write" not in names and failed != "Write"
    if can_write and _saw_only_short_files(turn, steps):
        names.add("Edit")
    can_change = {*_CHANGES} & {*tools} - names
    if can_change and turn and _unfinished(turn[0], steps):
        names.add(ANSWER)
    return names


def is_request(message: Message) -> bool:
    return message.role == "user" and message.origin in ("user", "parent")


def _repeated(steps: list[Step]) -> set[str]:
    """The tools that gave the same result for the same call twice, since a file last changed."""
    seen: set[tuple[str, str, str]] = set()
    names: set[str] = set()
    for step in steps:
        key = step.call.name, step.call.arguments, step.result.text
        if key in seen:
            names.add(step.call.name)
        elif step.changed:
            seen.clear()
            names.clear()
        seen.add(key)
    return names


def _saw_only_short_files(turn: Sequence[Message], steps: list[Step]) -> bool:
    parts = (part for message in turn if is_request(message) for part in message.content)
    files = [p.text for p in parts if isinstance(p, Text) and p.text.startswith("<file ")]
    files += [s.result.text for s in steps if s.call.name == "Read" and not s.result.is_error]
    return bool(files) and max(map(len, files)) <= SHORT_FILE


def _unfinished(request: Message, steps: list[Step]) -> bool:
    """Whether an answer now would claim work that is plainly not done."""
    if steps and steps[-1].changed:
        return steps[-1].broke_syntax
    if len(steps) >= PATIENCE or any(step.changed for step in steps):
        return False
    return _asks_for_change(words_of(request))


def words_of(request: Message) -> str:
    return next((part.text for part in request.content if isinstance(part, Text)), "")


def _asks_for_change(words: str) -> bool:
    return bool(_ASKS_FOR_CHANGE.search(words)) and not _MAY_WANT_WORDS.search(words)
