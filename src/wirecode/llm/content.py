"""What a reply's text may carry besides the answer: reasoning, an action, or calls. Pure."""

import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wirecode.llm import markup
from wirecode.llm.messages import Message, Reply, Text, Think
from wirecode.llm.stream import Delta

if TYPE_CHECKING:
    from wirecode.llm.constrained import AnswerStream

_THOUGHT_TAGS = {"<think>": "</think>", "<thinking>": "</thinking>"}
# A tag that ends reasoning touches the last word or begins a line. One that is mentioned follows
# a space or a quote, or a sentence goes on after it.
_LONE_CLOSE = r"(?<![^\w.!?)。\n])</think(?:ing)?>(?![ \t]*[.,;:)'\"`]| +[a-z])"
# How a reply that is only calls begins, without white space.
_CALL_STARTS = (
    "<tool_call>",
    "<function",
    "<invoke",
    "<minimax:",
    "<|",
    "<｜",
    "[TOOL_CALLS]",
    "***BeginPatch",
    '{"name"',
    '```json{"name"',
)
_LONGEST_START = 200  # characters; text that is still undecided by then is shown


class Content:
    """Sorts one reply's text, as it streams and once it is whole.

    The text deltas that come out always add up to a prefix of the finished reply's text, unless
    the reply turns out to be calls, or to begin with reasoning that has no opening tag.
    """

    def __init__(self, constrained: bool) -> None:
        self._constrained = constrained
        self._thinking = _LeadingThought()
        self._answer: _HeldCalls | AnswerStream = _HeldCalls()
        self._shown = 0  # characters of text that have gone out
        if constrained:
            from wirecode.llm import constrained as form

            self._answer = form.AnswerStream()

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        sorted_out: list[Delta] = []
        for kind, text in deltas:
            if kind != "text":
                sorted_out.append((kind, text))
                continue
            thought, said = self._thinking.feed(text)
            if thought:
                sorted_out.append(("think", thought))
            if said:
                sorted_out += self._answer.feed(said)
        self._shown += sum(len(text) for kind, text in sorted_out if kind == "text")
        return sorted_out

    def finish(self, reply: Reply) -> tuple[Reply, list[Delta]]:
        """The reply as it is logged, and the text that was held back for nothing."""
        parts = _tagged_thought(reply.message.text)
        if not parts and not self._constrained:
            parts = _unopened_thought(reply.message.text)
        if parts:
            reply = replace(reply, message=_with_thought_apart(reply.message, *parts))
        if self._constrained:
            from wirecode.llm.constrained import decode

            reply = decode(reply)
        text = reply.message.text
        if self._shown or not text or markup.only_calls(text):
            return reply, []
        return reply, [("text", text)]


def _opening_tag(text: str) -> str | None:
    return next((tag for tag in _THOUGHT_TAGS if text.lstrip().startswith(tag)), None)


def _tagged_thought(text: str) -> tuple[str, str] | None:
    """The reasoning in tags that `text` begins with, and the rest."""
    if not (tag := _opening_tag(text)):
        return None
    thought, _, said = text.lstrip().removeprefix(tag).partition(_THOUGHT_TAGS[tag])
    return thought, said


def _unopened_thought(text: str) -> tuple[str, str] | None:
    """The same, where the chat template wrote the opening tag before the reply began."""
    if "</think" not in text or not (close := re.search(_LONE_CLOSE, text)):
        return None
    thought = text[: close.start()]
    in_code = thought.count("```") % 2 or thought.rpartition("\n")[2].count("`") % 2
    introduced = thought.rstrip().endswith(":") and not text[close.end() :].strip()
    is_call = "".join(text[:_LONGEST_START].split()).startswith(_CALL_STARTS)
    if "<think" in thought or in_code or introduced or is_call:
        return None
    return thought, text[close.end() :]


def _with_thought_apart(message: Message, thought: str, said: str) -> Message:
    others = [part for part in message.content if not isinstance(part, Text | Think)]
    thoughts = [part for part in message.content if isinstance(part, Think)]
    if thought.strip():
        thoughts.append(Think(thought))
    texts = [Text(said.lstrip())] if said.strip() else []
    return replace(message, content=(*thoughts, *texts, *others))


class _LeadingThought:
    """Splits streamed text as `_tagged_thought` does. `_pending` may be part of a tag."""

    def __init__(self) -> None:
        self._pending = ""
        self._place = "start"
        self._close = ""

    def feed(self, text: str) -> tuple[str, str]:
        """What is now known to be reasoning, and what to be the answer."""
        if self._place == "answer":
            return "", text
        text = self._pending + text
        thought = ""
        self._pending = ""
        if self._place == "start":
            if opening := _opening_tag(text):
                text = text.lstrip().removeprefix(opening)
                self._close = _THOUGHT_TAGS[opening]
                self._place = "thought"
            elif any(tag.startswith(text.lstrip()) for tag in _THOUGHT_TAGS):
                self._pending = text
                return "", ""
            else:
                self._place = "answer"
                return "", text
        if self._place == "thought":
            thought, closed, text = text.partition(self._close)
            if not closed:
                tag = thought.rfind("<")
                if tag >= 0 and self._close.startswith(thought[tag:]):
                    self._pending = thought[tag:]
                return thought.removesuffix(self._pending), ""
            self._place = "gap"
        if text.strip():
            self._place = "answer"
        return thought, text.lstrip()


class _HeldCalls:
    """Holds back all of a text that begins like a call, and none of any other."""

    def __init__(self) -> None:
        self._start = ""
        self._is_call: bool | None = None

    def feed(self, text: str) -> list[Delta]:
        if self._is_call is None:
            text = self._start = self._start + text
            squeezed = "".join(text[:_LONGEST_START].split())
            if squeezed.startswith(_CALL_STARTS):
                self._is_call = True
            elif len(text) > _LONGEST_START or not any(
                start.startswith(squeezed) for start in _CALL_STARTS
            ):
                self._is_call = False
        return [("text", text)] if self._is_call is False else []
