"""What a terminal sends, cut into keys and pastes."""

import codecs
import re

from wirecode.tui import keynames
from wirecode.tui.keynames import Key as Key

TOGETHER_S = 0.03  # within which bytes come from one key press or one paste
PATIENCE_S = 0.2  # for the rest of a sequence that a slow link has cut after its first bytes

PASTE_BEGIN = b"\x1b[200~"
PASTE_END = b"\x1b[201~"
_CTRL_C = (b"\x03", b"\x1b[99;5u")
# No hand types a line and the start of the next within one read.
_UNMARKED_PASTE = re.compile(rb"[^\x1b]*[^\x00-\x1f][\r\n]+[^\x00-\x08\n-\x1f][^\x1b]*")

_SEQUENCE = re.compile(
    r"(?P<alt>\x1b)?\x1b(?P<opener>[\[O])(?P<parameters>[0-?]*)[ -/]*(?P<final>\[[A-E]|[@-~])"
)
_REPORT = re.compile(r"\x1b[\]P_][ -~]*(?:\a|\x1b\\)")  # the terminal's answer to a query
_BACKGROUND_REPORT = "\x1b]11;"
_CHARACTER = re.compile(r"(?P<alt>\x1b)?(?P<character>[^\x1b])|\x1b")
# The start of a sequence or a report, and nothing that a key sends by itself.
_UNFINISHED = re.compile(r"\x1b?\x1b\[[0-?]+\Z|\x1b(?:\]\d|P[\d>!]|_G)[ -~]*\x1b?\Z")
# Esc, or Alt with a character, unless the rest of a sequence follows.
_AMBIGUOUS = re.compile(r"\x1b?\x1b[\[O\]P_]?\Z")


class Decoder:
    """Holds the bytes that do not make a whole key yet, wherever a read has cut them."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._given_up = b""  # the start of a sequence, which has just been taken for a key

    @property
    def wait(self) -> float:
        """How long to wait for more before `feed(b"")`."""
        return PATIENCE_S if self._is_ambiguous() else TOGETHER_S

    def feed(self, data: bytes, *, after_pause: bool = False) -> list[Key]:
        """The keys that are certain. Empty `data` says that the `wait` has passed with no more."""
        keys = []
        if after_pause and self._is_ambiguous() and not _continues(self._held, data):
            keys = self.feed(b"")
        if len(data) > 1 and self._given_up and _continues(self._given_up, data):
            data = self._given_up + data  # too late for the Esc, but no junk is typed
        self._given_up = bytes(self._held) if not data and self._is_ambiguous() else b""
        return keys + self._take(data)

    def _is_ambiguous(self) -> bool:
        return bool(_AMBIGUOUS.match(self._held[:4].decode("latin-1")))

    def _take(self, data: bytes) -> list[Key]:
        held = self._held
        in_paste = held.startswith(PASTE_BEGIN)
        if in_paste and data in _CTRL_C:  # the way out of a paste that lost its end
            data = PASTE_END
        held += data
        if in_paste and PASTE_END not in held[-len(data) - len(PASTE_END) :]:
            return []
        if _UNMARKED_PASTE.fullmatch(held[:10_000]):
            if data:
                return []
            held[:] = PASTE_BEGIN + held + PASTE_END
        text, decoded = codecs.utf_8_decode(held, "replace", False)
        keys, rest = _keys(text, settled=not data)
        held[:decoded] = rest.encode()
        return keys


def _continues(start: bytes | bytearray, data: bytes) -> bool:
    """Whether `data` is the rest of a sequence, rather than keys that were typed after `start`."""
    text = (start + data).decode("latin-1")
    if sequence := _SEQUENCE.match(text):
        return _of_sequence(sequence) != keynames.UNKNOWN or bool(sequence["parameters"])
    return len(data) > 1 and bool(_REPORT.match(text) or _UNFINISHED.match(text))


def _keys(text: str, settled: bool) -> tuple[list[Key], str]:
    """The keys in `text`, and what is left to wait for more."""
    keys: list[Key] = []
    at = 0
    while at < len(text):
        if _UNFINISHED.match(text, at) or (not settled and _AMBIGUOUS.match(text, at)):
            break
        if report := _REPORT.match(text, at):
            if report[0].startswith(_BACKGROUND_REPORT):
                keys.append(Key("background", report[0]))
            at = report.end()
        elif not (sequence := _SEQUENCE.match(text, at)):
            typed = _CHARACTER.match(text, at)
            assert typed
            modifiers = keynames.ALT if typed["alt"] else 0
            keys.append(keynames.of_character(typed["character"] or "\x1b", modifiers))
            at = typed.end()
        elif not sequence[0].endswith(PASTE_BEGIN.decode()):
            keys.append(_of_sequence(sequence))
            at = sequence.end()
        elif (end := text.find(PASTE_END.decode(), at)) >= 0:
            keys.append(_paste(text[sequence.end() : end]))
            at = end + len(PASTE_END)
        else:
            break
    return keys, text[at:]


def _of_sequence(found: re.Match[str]) -> Key:
    modifiers = keynames.ALT if found["alt"] else 0
    return keynames.of_sequence(found["opener"], found["parameters"], found["final"], modifiers)


def _paste(text: str) -> Key:
    # Most terminals send each line feed as a return. One that does not is exact.
    return Key("paste", text if "\n" in text else text.replace("\r", "\n"))
