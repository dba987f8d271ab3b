"""What a terminal sends, as named keys, typed characters and pastes."""

import codecs
import re
from typing import NamedTuple

PASTE_BEGIN = "\x1b[200~"
PASTE_END = "\x1b[201~"
_TOKEN = re.compile(
    r"(?P<alt>\x1b)?\x1b[\[O](?P<parameters>[0-?]*)[ -/]*(?P<final>\[[A-E]|[@-~])"
    r"|(?P<report>\x1b[\]P][ -~]*(?:\a|\x1b\\))"  # a late answer to another program's query
    r"|\x1b[^\x1b]|.",
    re.DOTALL,
)
_UNFINISHED = re.compile(r"\x1b?\x1b\[[0-?]*\Z|\x1b\]1[\w;:/]*\x1b?\Z")  # only part of a sequence
_UNCERTAIN = re.compile(r"\x1b?\x1bO?\Z")  # a key, unless more follows at once
# No hand types a line and the start of the next within one read.
_BURST = re.compile(rb"[^\x1b]*[^\x00-\x1f][\r\n]+[^\x00-\x08\n-\x1f][^\x1b]*")
_CTRL_C = b"\x03", b"\x1b[99;5u"
_ALT = 2
_MODIFIERS = {1: "shift-", _ALT: "alt-", 4: "ctrl-", 8: "super-"}
_CHARACTERS = {"\r": "enter", "\t": "tab", "\x1b": "esc", "\x7f": "backspace", "\b": "backspace"}
_SEQUENCES = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end"}
_SEQUENCES |= {"1~": "home", "7~": "home", "4~": "end", "8~": "end", "3~": "delete"}
_SEQUENCES |= {"5~": "page-up", "6~": "page-down", "Z": "shift-tab", "I": "focus", "O": "blur"}
_KEYPAD = "enter - - left right up down page-up page-down home end - delete"  # in kitty's order
_SEQUENCES |= {f"{code}u": name for code, name in enumerate(_KEYPAD.split(), 57414)}


class Key(NamedTuple):
    name: str  # such as "enter" or "ctrl-s"; "text" and "paste" carry text
    text: str = ""


class Decoder:
    """Holds the bytes that do not make a whole key yet, wherever a read has cut them."""

    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, data: bytes) -> list[Key]:
        """The keys that are certain. Empty `data` says that a moment has passed with no more."""
        held = self._held
        begin = PASTE_BEGIN.encode()
        end = PASTE_END.encode()
        if held.startswith(begin) and data in _CTRL_C:  # the way out of a paste that lost its end
            data = end
        held += data
        if held.startswith(begin) and end not in held[-len(data) - len(end) :]:
            return []
        if _BURST.fullmatch(held[:10_000]):  # a paste, in a terminal that does not mark them
            if data:
                return []
            held[:] = begin + held + end
        text, decoded = codecs.utf_8_decode(held, "replace", False)
        keys, rest = _keys(text, settled=not data)
        held[:decoded] = rest.encode()
        return keys


def _keys(text: str, settled: bool) -> tuple[list[Key], str]:
    """The keys in `text`, and what is left to wait for more."""
    keys: list[Key] = []
    at = 0
    while token := _TOKEN.match(text, at):
        if _UNFINISHED.match(text, at) or (not settled and _UNCERTAIN.match(text, at)):
            break
        if token[0].endswith(PASTE_BEGIN):
            if (end := text.find(PASTE_END, at)) < 0:
                break
            pasted = text[token.end() : end]
            at = end + len(PASTE_END)
            # Most terminals send each line feed as a return. One that does not is exact.
            keys.append(Key("paste", pasted if "\n" in pasted else pasted.replace("\r", "\n")))
            continue
        if token["final"]:
            keys.append(_sequence(token["parameters"], token["final"], alt=bool(token["alt"])))
        elif token[0].startswith("\x1b]11;"):  # the answer to the theme's query
            keys.append(Key("background", token[0]))
        elif not token["report"]:
            keys.append(_character(token[0]))
        at = token.end()
    return keys, text[at:]


def _character(typed: str, held: str = "") -> Key:
    character = typed[-1]
    if len(typed) > 1:
        held += "alt-"
    if character in _CHARACTERS:
        return Key(held + _CHARACTERS[character])
    if character < " ":
        return Key(f"{held}ctrl-{chr(ord(character) + 64).lower()}")
    return Key(held + character) if held not in ("", "shift-") else Key("text", character)


def _sequence(parameters: str, final: str, alt: bool) -> Key:
    if parameters.startswith("?") and final == "u":
        return Key("extended-keys")  # the terminal's answer to `Screen.enter`
    fields = [[int(n) for n in re.findall(r"\d{1,7}", f)] or [0] for f in parameters.split(";")]
    codes = fields[0]
    modifiers = fields[1][0] if len(fields) > 1 else 0
    if (codes, final) == ([27], "~"):  # xterm's spelling of the same
        codes = fields[2] if len(fields) > 2 else [0]
        final = "u"
    # On a layout such as Russian, the last code says which Latin key this one stands for.
    code = codes[0] if codes[0] < 128 else codes[-1]
    bits = max(0, modifiers - 1)
    if alt:
        bits |= _ALT
    held = "".join(name for bit, name in _MODIFIERS.items() if bits & bit)
    if final == "u" and code < 128:
        return _character(chr(code), held)
    return Key(held + _SEQUENCES.get(f"{code}{final}" if final in "~u" else final, "unknown"))
