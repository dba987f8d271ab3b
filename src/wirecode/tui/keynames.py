"""The name of one key, from any of the ways in which terminals spell it."""

import re
from typing import NamedTuple


class Key(NamedTuple):
    name: str  # such as "enter" or "ctrl-s"; "text" and "paste" carry text
    text: str = ""


UNKNOWN = Key("unknown")

# The bits of a sequence's modifier field, in the order in which a name lists them.
SHIFT = 1
ALT = 2
CTRL = 4
SUPER = 8
_PREFIXES = {SHIFT: "shift-", ALT: "alt-", CTRL: "ctrl-", SUPER: "super-"}

_CHARACTERS = {"\r": "enter", "\t": "tab", "\x1b": "esc", "\x7f": "backspace", "\b": "backspace"}
_BY_LETTER = {
    "A": "up",
    "B": "down",
    "C": "right",
    "D": "left",
    "H": "home",
    "F": "end",
    "Z": "shift-tab",
    "I": "focus",
    "O": "blur",
}
_BY_NUMBER = {1: "home", 3: "delete", 4: "end", 5: "page-up", 6: "page-down", 7: "home", 8: "end"}

# A keypad in application mode sends ESC O and a letter.
_KEYPAD_BY_LETTER = dict(zip("pqrstuvwxynojmkMXl", "0123456789./*-+\r=,", strict=True))
# The kitty protocol gives the keypad codes from Unicode's private area.
_KEYPAD_BY_CODE = dict(enumerate("0123456789./*-+\r=,", 57399))
_KEYPAD_MOVES = {
    57417: "left",
    57418: "right",
    57419: "up",
    57420: "down",
    57421: "page-up",
    57422: "page-down",
    57423: "home",
    57424: "end",
    57426: "delete",
}
_NO_TEXT = range(0xD800, 0xF900)  # surrogates, and the rest of that area
_XTERM_OTHER_KEY = 27


def of_character(character: str, modifiers: int = 0) -> Key:
    if character in _CHARACTERS:
        return _named(_CHARACTERS[character], modifiers)
    if character < " ":
        return _named(chr(ord(character) + 64).lower(), modifiers | CTRL)
    if modifiers & (ALT | CTRL | SUPER):
        return _named(character, modifiers)
    return Key("text", character)


def of_sequence(opener: str, parameters: str, final: str, modifiers: int) -> Key:
    """Of ESC, the `opener` ("[" or "O"), the parameters and the final character."""
    if parameters.startswith("?") and final == "u":
        return Key("extended-keys")  # the terminal's answer to `Screen.enter`
    codes, held, other, *_ = [_numbers(field) for field in f"{parameters};;".split(";")]
    modifiers |= max(0, held[0] - 1)
    if opener == "O" and final in _KEYPAD_BY_LETTER:
        return of_character(_KEYPAD_BY_LETTER[final], modifiers)
    if final == "u":
        return _of_codes(codes, modifiers)
    if final == "~" and codes == [_XTERM_OTHER_KEY]:
        return _of_codes(other, modifiers)
    name = _BY_NUMBER.get(codes[0]) if final == "~" else _BY_LETTER.get(final)
    return _named(name, modifiers) if name else UNKNOWN


def _of_codes(codes: list[int], modifiers: int) -> Key:
    """`codes` are the key's character, then perhaps its shifted one and its Latin stand-in."""
    code, shifted, latin, *_ = [*codes, 0, 0]
    if code in _KEYPAD_MOVES:
        return _named(_KEYPAD_MOVES[code], modifiers)
    if code in _KEYPAD_BY_CODE:
        return of_character(_KEYPAD_BY_CODE[code], modifiers)
    if not code or code in _NO_TEXT or max(codes) > 0x10FFFF:
        return UNKNOWN
    is_shortcut = modifiers & (ALT | CTRL | SUPER)
    if is_shortcut and latin and code > 127:  # on a layout such as Russian
        return of_character(chr(latin), modifiers)
    if modifiers & SHIFT and shifted and not (is_shortcut and chr(code).isalpha()):
        return of_character(chr(shifted), modifiers & ~SHIFT)
    return of_character(chr(code), modifiers)


def _numbers(field: str) -> list[int]:
    return [int(part) if re.fullmatch(r"\d{1,7}", part) else 0 for part in field.split(":")]


def _named(name: str, modifiers: int) -> Key:
    return Key("".join(prefix for bit, prefix in _PREFIXES.items() if modifiers & bit) + name)
