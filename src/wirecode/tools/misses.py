"""Why `old_string` is not in a file: the closest text, and the difference that cannot be seen."""

import re
import unicodedata
from collections.abc import Callable
from itertools import accumulate

from wirecode.tools import textfile
from wirecode.tools.indentation import describe, indent_of

CONTEXT = 2

_ZERO_WIDTH = "[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]"
_ODD_SPACE = "[\xa0\u2000-\u200a\u202f\u205f\u3000]"
_NUMBER = r"(?m)^ *+\d++(\t|→|[:|] ?| )"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")

Eraser = Callable[[str], str]


def _erase(pattern: str, replacement: str = "") -> Eraser:
    return lambda text: re.sub(pattern, replacement, text)


def _unescape(text: str) -> str:
    return re.sub(r"""\\([ntr"'\\])""", lambda match: _ESCAPES.get(match[1], match[1]), text)


# Each kind of difference, and how to make a text blind to it.
_DIFFERENCES: dict[str, Eraser] = {
    "carriage returns (CRLF is shown as LF and kept on saving, so write plain line breaks)": (
        _erase("\r")
    ),
    "zero-width characters": _erase(_ZERO_WIDTH),
    "no-break or other special spaces": _erase(_ODD_SPACE, " "),
    "Unicode normalisation (accents composed as in NFC, or decomposed as in NFD)": (
        lambda text: unicodedata.normalize("NFC", text)
    ),
    "curly quotes or dashes": lambda text: text.translate(_PLAIN),
    "trailing spaces": _erase(r"(?m)(?<![ \t])[ \t]++(?=\r?$)"),
    "indentation": _erase(r"(?m)^[ \t]+"),
    "tabs or the number of spaces within a line": _erase(r"(?<=\S)[ \t]++(?=\S)", " "),
    "blank lines": _erase(r"\n(?:[ \t\r]*+\n)+", "\n"),
    "letter case": str.lower,
}


def explain(text: str, old: str, new: str) -> str:
    """What to say after "not found"."""
    hints = []
    if "\0" in text or re.search(textfile.INVALID, text):
        hints.append("The file seems to need another `encoding`.")
    lines = textfile.lines_of(text)
    whole = "\n".join(lines)
    if len(new.strip()) > 10 and new in whole and new not in old:
        hints.append("The file already holds new_string, so this edit may have been made.")
    if _unescape(old) != old and _blind(_unescape(old)) in _blind(whole):
        hints.append(
            "It is escaped once too often: send real line breaks, tabs and quotes, "
            'not \\n, \\t or \\", in new_string too.'
        )
        old = _unescape(old)
    bare = re.sub(_NUMBER, "", old)
    if bare != old and bare.strip() and _blind(bare) in _blind(whole):
        hints.append("It holds line numbers, which are not part of the file.")
        old = bare
    place = _closest(lines, old)
    if place is None:
        hints.append("Nothing in the file is like it; Read it again.")
    else:
        start = max(0, place.start - CONTEXT)
        end = place.stop + CONTEXT
        hints += _differences(lines[start:end], start + 1, old)
        hints.append(f"The closest text is:\n{textfile.excerpt(lines, start, end)}")
    return "".join(f" {hint}" for hint in hints)


def _blind(text: str, but: str | None = None) -> str:
    for name, erase in _DIFFERENCES.items():
        if name != but:
            text = erase(text)
    return text


def _differences(lines: list[str], first: int, old: str) -> list[str]:
    """The kinds of difference that each keep `old` from matching, if there are no others."""
    region = "\n".join(lines) + "\n"
    if old in region or not _blind(old).strip() or _blind(old) not in _blind(region):
        return []
    names = [name for name in _DIFFERENCES if _blind(old, name) not in _blind(region, name)]
    hints = [f"It differs from the file only in {', and in '.join(names)}."] if names else []
    odd = f"{_ZERO_WIDTH}|{_ODD_SPACE}|[\u0300-\u036f]"
    for where, text in [*((f"Line {n}", line) for n, line in enumerate(lines, first)), ("It", old)]:
        if found := re.search(odd, text):
            hints.append(f"{where} has U+{ord(found[0]):04X} {unicodedata.name(found[0], '')}.")
    if "indentation" in names:
        hints += _indentation(lines, first, old)
    return hints[:4]


def _indentation(lines: list[str], first: int, old: str) -> list[str]:
    given = {line.strip(): indent_of(line) for line in old.split("\n") if line.strip()}
    return [
        f"Line {number} is indented by {describe(indent_of(line))}, "
        f"not by {describe(given[line.strip()])}."
        for number, line in enumerate(lines, first)
        if given.get(line.strip(), indent_of(line)) != indent_of(line)
    ]


def _closest(lines: list[str], old: str) -> range | None:
    """The run of lines that shares the most words with `old`."""

    def words(text: str) -> set[str]:
        if not text.isascii():
            text = unicodedata.normalize("NFC", re.sub(_ZERO_WIDTH, "", text))
        return set(re.findall(r"[^\W_]+|\S", text.lower()))

    wanted = words(old)

    def score(line: str) -> float:
        found = words(line)
        return sum(map(len, found & wanted)) ** 2 / (sum(map(len, found)) or 1)

    size = min(old.strip("\n").count("\n") + 1, len(lines))
    sums = [0, *accumulate(map(score, lines))]
    start = max(range(len(sums) - size), key=lambda at: sums[at + size] - sums[at])
    return range(start, start + size) if sums[start + size] > sums[start] else None
