"""Filling in a skill's body. What is not plainly a variable with a value stays as typed."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

_WORD = r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)"""
_VARIABLE = (
    r"(?P<escape>\\)?\$(?:\{(?P<place>\w+)\}|ARGUMENTS\[(?P<index>\d{1,4})\]"
    r"|(?<!\w\$)(?P<number>\d{1,4})\b(?![.,]\d)"  # not the cell $B$6, nor the price $0.10
    r"|(?P<name>[^\W\d]\w*))"
)
_COMMAND = r"(?<!\S)!`([^`\n]+)`"


class InlineCommand(Struct, frozen=True):
    """A shell command whose output belongs in its place."""

    text: str


def counts_from_one(body: str) -> bool:
    """Older commands call their first argument `$1`, and so never mention `$0`."""
    return not re.search(r"\$0\b(?![.,]\d)|\$ARGUMENTS\[", body)


def fill(
    body: str, arguments: str, *, names: Sequence[str], first: int, places: Mapping[str, str]
) -> list[str | InlineCommand]:
    """Commands are found before anything is filled in, so an argument cannot become one."""
    arguments = arguments.strip()
    # Not a shell's splitting: an apostrophe or a backslash in a sentence is just text.
    words = dict(enumerate("".join(groups) for groups in re.findall(_WORD, arguments)))
    used = False

    def argument(match: re.Match[str]) -> str | None:
        if match["index"]:
            return words.get(int(match["index"]))
        if match["number"]:
            return words.get(int(match["number"]) - first)
        if match["name"] == "ARGUMENTS":
            return arguments
        return words.get(names.index(match["name"]), "") if match["name"] in names else None

    def filled(match: re.Match[str]) -> str:
        nonlocal used
        value = places.get(match["place"]) if match["place"] else argument(match)
        if value is None:
            return match[0]
        if match["escape"]:
            return match[0][1:]
        used = used or not match["place"]
        return value

    texts = [re.sub(_VARIABLE, filled, text) for text in re.split(_COMMAND, body)]
    pieces = [InlineCommand(text) if index % 2 else text for index, text in enumerate(texts)]
    return pieces if used or not arguments else [*pieces, f"\n\nARGUMENTS: {arguments}"]


def left_to_model(command: InlineCommand) -> str:
    return f"[Run `{command.text}` with Bash first: its output belongs here.]"
