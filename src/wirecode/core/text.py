"""Text made safe for a log, a terminal or a small window."""

import json
import re

import msgspec

from wirecode.core.errors import WirecodeError

_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_LINES = r"(?::|#L?)\d{1,9}(?:-L?\d{1,9})?"
# Chinese and Japanese put no space before a mention, and their punctuation ends it.
_MENTION = (
    rf'(?<![!-\'*-~])@(?:"([^"\n]+)"({_LINES})?'
    r"|((?:\\ |[^ \t\r\n\u3000-\u3002，：；！？）])+))"
)


def clean(text: str) -> str:
    """`text` without lone surrogates, which neither JSON nor a provider accepts."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def printable(text: str) -> str:
    """`text` with control codes spelled out, so that a terminal shows them and obeys none."""
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], clean(text).replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def switch(word: str, current: bool) -> bool:
    """What "on", "off" or no word at all makes of a setting."""
    if word.lower() not in ("", "on", "off"):
        raise WirecodeError("USAGE", f'Say "on", "off" or nothing, not "{one_line(word, 40)}".')
    return word.lower() == "on" if word else not current


def clip(text: str, limit: int) -> str:
    """The head and tail of `text`, about `limit` characters in all."""
    if len(text) <= limit:
        return text
    half = limit // 2
    left_out = len(text) - 2 * half
    return f"{text[:half]}\n[{left_out:,} characters left out]\n{text[len(text) - half :]}"


def to_json(value: object) -> bytes:
    """`value` as JSON, cleaned of lone surrogates on the way."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return clean(json.dumps(msgspec.to_builtins(value), ensure_ascii=False)).encode()


def json_in(answer: str) -> object:
    """The JSON that is the whole answer, or the content of its only code block."""
    lines = answer.strip().split("\n")
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith("```")]
    if len(fences) == 2:
        lines = lines[fences[0] + 1 : fences[1]]
    try:
        return msgspec.json.decode("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not one JSON value ({error}).") from None


def mentions(text: str) -> list[str]:
    """The paths written as `@path` or `@"a path"`, each with its line range if it has one."""
    found = re.findall(_MENTION, text) if "@" in text else []
    return [
        quoted + lines if quoted else bare.rstrip(".,;:!?)").replace("\\ ", " ")
        for quoted, lines, bare in found
    ]


def split_lines(mention: str) -> tuple[str, range | None]:
    """The path and the line numbers of `a.py:10-20`, `a.py#L10-L20` or `a.py:10`."""
    if not (found := re.search(_LINES + r"\Z", mention)):
        return mention, None
    numbers = [int(number) for number in re.findall(r"\d+", found[0])]
    return mention[: found.start()], range(min(numbers), max(numbers) + 1)
