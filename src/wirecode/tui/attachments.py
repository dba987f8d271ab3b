"""What goes with a prompt: the files that it names, and images from the clipboard."""

import os
import re
import struct

from wirecode.core.errors import WirecodeError
from wirecode.core.text import mentions, split_lines

MOST_SHOWN = 50
SEARCHED = 20_000  # characters of a draft in which files are sought while it is typed
_KIND = r"\.(?:png|jpe?g|gif|webp)"
# A terminal quotes a dropped path, or escapes its ASCII spaces and signs with a backslash.
_DROPPED = (
    rf"""(?i)(?<![^ \t\n])(?<!\\ )(?:(['"])([^'"\n]{{1,1000}}{_KIND})\1"""
    rf"""|(?![@'"])((?:\\.|[^ \t\n\\]){{1,1000}}{_KIND})\b)"""
)
_PASTED = r"\[image #\d+: \d+×\d+\]"


def files_in(text: str) -> list[str]:
    """The mentioned files, and images named as a terminal writes a file that is dropped on it."""
    found = re.findall(_DROPPED, re.sub(r'@"[^"\n]+"', "@", text))
    dropped = [quoted or _unescaped(bare) for _, quoted, bare in found]
    return mentions(text) + [path for path in dropped if "://" not in path]


def _unescaped(path: str) -> str:
    if path.startswith("file://"):
        from urllib.parse import unquote

        return unquote(path.removeprefix("file://"))
    return re.sub(r"\\(.)", r"\1", path)


def found_in(text: str, folder: str | None) -> list[str]:
    """Those of `files_in` that exist. Without a folder, as over SSH, all of them."""
    named = list(dict.fromkeys(files_in(text[:SEARCHED])))[:MOST_SHOWN]
    return [each for each in named if folder is None or _is_file(each, folder)]


def _is_file(mention: str, folder: str) -> bool:
    paths = (mention, split_lines(mention)[0])
    return any(os.path.isfile(os.path.join(folder, os.path.expanduser(path))) for path in paths)


class PastedImages:
    """A draft holds only a placeholder, which stays good in the queue, the history and an undo."""

    def __init__(self) -> None:
        self._images: dict[str, bytes] = {}

    def add(self, png: bytes) -> str:
        width, height = struct.unpack_from(">II", png, 16)
        placeholder = f"[image #{len(self._images) + 1}: {width}×{height}]"
        self._images[placeholder] = png
        return placeholder

    def of(self, text: str) -> list[bytes]:
        placeholders = dict.fromkeys(re.findall(_PASTED, text))
        if gone := [each for each in placeholders if each not in self._images]:
            problem = f"{gone[0]} was pasted in an earlier run. Paste it again, or delete it."
            raise WirecodeError("INVALID", problem)
        return [self._images[each] for each in placeholders]
