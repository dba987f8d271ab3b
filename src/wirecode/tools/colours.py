"""A command's colours, which the model does not get, put back for the user."""

import re

from wirecode.tools.noise import without_escapes

MOST_OPEN = 8  # colour codes that are carried from one line to the next
_COLOUR = re.compile(r"(\x1b\[[\d;]{0,64}m)")
_RESET = re.compile(r"\x1b\[0*[;m]")


def restored(text: str, written: str) -> str:
    """`text`, with each line in the colours that it has in `written`.

    Only a line that is the same but for its colours is taken. So whatever has been removed from
    `text`, such as a key, cannot come back.
    """
    forms: dict[str, list[str]] = {}
    open_codes: list[str] = []
    for line in written.split("\n"):
        plain = ""
        coloured = "".join(open_codes)
        for number, part in enumerate(_COLOUR.split(line.rstrip("\r").rpartition("\r")[2])):
            if number % 2:
                coloured += part
                open_codes = _after(part, open_codes)
            else:
                words = without_escapes(part)
                plain += words
                coloured += words
        if plain.strip():
            forms.setdefault(plain, []).append(coloured)
    # From the end, since `written` may have lost its start.
    lines = [forms[line].pop() if forms.get(line) else line for line in text.split("\n")[::-1]]
    return "\n".join(reversed(lines))


def _after(code: str, open_codes: list[str]) -> list[str]:
    if not code.strip("\x1b[0;m"):
        return []
    return [code] if _RESET.match(code) else [*open_codes, code][-MOST_OPEN:]
