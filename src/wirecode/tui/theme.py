"""Colours that depend on the terminal.

A row names such a colour by its `Role`, and `Theme.apply` spells it on the way to the screen. So
whatever makes rows knows nothing of the terminal, and the terminal may tell its background late.
"""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line

Rgb = tuple[int, ...]

QUERY = "\x1b]11;?\x1b\\"  # asks the terminal for its background
SETTINGS = ("auto", "dark", "light", "plain")
_BACKGROUNDS = {"dark": (24, 26, 31), "light": (255, 255, 255)}
_REPORT = r"\x1b\]11;rgba?:([\da-f]{2})\w*/([\da-f]{2})\w*/([\da-f]{2})"
_STYLE = re.compile(r"\x1b\[([\d;]*)m")
_COLOUR = re.compile(r"\b(?:[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|[349]\d|10\d)\b;?")
_RICH_TERMINALS = ("256color", "direct", "kitty", "ghostty", "alacritty", "wezterm", "foot")


class Role(StrEnum):
    """Each is written like a style code, from a range that no terminal uses."""

    FILL = "\x1b[900m"  # carries the background to the end of the row
    BAND = "\x1b[901m"
    SLAB = "\x1b[902m"
    ADDED = "\x1b[903m"
    REMOVED = "\x1b[904m"
    ADDED_WORD = "\x1b[905m"
    REMOVED_WORD = "\x1b[906m"
    KEYWORD = "\x1b[910m"
    STRING = "\x1b[911m"
    NUMBER = "\x1b[912m"
    FUNCTION = "\x1b[913m"
    TYPE = "\x1b[914m"
    OPERATOR = "\x1b[915m"
    COMMENT = "\x1b[916m"


class Shade(NamedTuple):
    rgb: str
    nearest: int  # of the 256 colours
    opacity: float = 1  # of a background, over the terminal's own


# For each role: its code in the terminal's own 16 colours, then on dark, then on light.
_TINTS = {
    Role.BAND: ("36", Shade("8ab4f8", 237, 0.16), Shade("1f5fbf", 254, 0.11)),
    Role.SLAB: (None, Shade("ffffff", 235, 0.05), Shade("000000", 255, 0.04)),
    Role.ADDED: ("22;32", Shade("2ea043", 22, 0.2), Shade("2ea043", 194, 0.14)),
    Role.REMOVED: ("22;31", Shade("f85149", 52, 0.18), Shade("f85149", 224, 0.13)),
    Role.ADDED_WORD: ("22;7;32", Shade("2ea043", 28, 0.45), Shade("2ea043", 157, 0.36)),
    Role.REMOVED_WORD: ("22;7;31", Shade("f85149", 88, 0.42), Shade("f85149", 217, 0.34)),
}
_TEXTS = {
    Role.KEYWORD: ("35", Shade("d2a0f5", 183), Shade("8f2fb5", 91)),
    Role.STRING: ("32", Shade("a5d98b", 150), Shade("22702d", 22)),
    Role.NUMBER: ("33", Shade("f2b279", 216), Shade("a8480a", 130)),
    Role.FUNCTION: ("34", Shade("80b8ff", 111), Shade("1558c0", 26)),
    Role.TYPE: ("36", Shade("ebd08a", 222), Shade("835c00", 94)),
    Role.OPERATOR: (None, Shade("7fd1dc", 116), Shade("0b7285", 30)),
    Role.COMMENT: ("2", Shade("919aa8", 247), Shade("68717d", 243)),
}


class Theme:
    """Uses colours of its own only while it knows the background and the terminal has 256."""

    def __init__(self, env: Mapping[str, str]) -> None:
        setting = env.get("WIRECODE_THEME", "").strip().lower() or "auto"
        if setting not in SETTINGS:
            known = ", ".join(SETTINGS)
            text = f'WIRECODE_THEME is "{one_line(setting, 40)}", which is not one of {known}.'
            raise WirecodeError("USAGE", text)
        self._colourless = bool(env.get("NO_COLOR"))
        self._exact = env.get("COLORTERM") in ("truecolor", "24bit")
        rich = self._exact or any(name in env.get("TERM", "") for name in _RICH_TERMINALS)
        if self._colourless or not rich:
            setting = "plain"
        self._listens = setting == "auto"
        self._codes = self._spell(_BACKGROUNDS.get(_hinted(env) if self._listens else setting))

    @property
    def query(self) -> str:
        return QUERY if self._listens else ""

    def hear(self, report: str) -> None:
        """Take the terminal's answer to `query`."""
        if self._listens and (found := re.match(_REPORT, report.lower())):
            self._codes = self._spell(tuple(int(part, 16) for part in found.groups()))

    def apply(self, text: str) -> str:
        text = _STYLE.sub(lambda code: self._codes.get(code[0], code[0]), text)
        return _STYLE.sub(_without_colour, text) if self._colourless else text

    def _spell(self, background: Rgb | None) -> dict[str, str]:
        codes: dict[str, str] = {}
        if background is None:
            for role, (code, _, _) in (_TINTS | _TEXTS).items():
                codes[role] = f"\x1b[{code}m" if code else ""
            return codes | {Role.FILL: ""}
        red, green, blue = background
        is_light = 0.3 * red + 0.59 * green + 0.11 * blue > 128
        for layer, roles in ((48, _TINTS), (38, _TEXTS)):
            for role, (_, dark, light) in roles.items():
                colour = self._colour(light if is_light else dark, background)
                codes[role] = f"\x1b[{layer};{colour}m"
        if is_light:  # where most palettes' yellow and cyan are hard to read
            codes["\x1b[33m"] = codes[Role.NUMBER]
            codes["\x1b[36m"] = codes[Role.OPERATOR]
        return codes | {Role.FILL: "\x1b[K"}

    def _colour(self, shade: Shade, background: Rgb) -> str:
        if not self._exact:
            return f"5;{shade.nearest}"
        pairs = zip(bytes.fromhex(shade.rgb), background, strict=True)
        mixed = (round(under + (over - under) * shade.opacity) for over, under in pairs)
        return f"2;{';'.join(map(str, mixed))}"


def _hinted(env: Mapping[str, str]) -> str:
    """What COLORFGBG says, which some terminals set."""
    index = env.get("COLORFGBG", "").rpartition(";")[2]
    if index in ("7", "15"):
        return "light"
    return "dark" if index in ("0", "8") else "plain"


def _without_colour(code: re.Match[str]) -> str:
    rest = _COLOUR.sub("", code[1]).rstrip(";")
    return f"\x1b[{rest}m" if rest else ""
