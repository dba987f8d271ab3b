"""One project's notes: a Markdown file in which each list item or paragraph is a note."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wirecode.extensions import ToolError

LONGEST_NOTE = 2000  # characters
LARGEST_FILE = 1 << 20  # bytes
_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
_HEADING = r"#{1,6}[ \t]"
# A line that is no heading, with those that follow it up to a blank line, a heading or an item.
_NOTE = re.compile(rf"(?m)^(?!{_HEADING})[ \t]*+\S.*\n(?:(?!{_MARKER}|{_HEADING})[ \t]*+\S.*\n)*")


class Notebook:
    """Reads the file for every use, and changes only the note concerned, so edits by hand stay."""

    def __init__(self, home: str, project: str) -> None:
        self._switch = Path(home, "memory", "on")
        digest = hashlib.sha256(os.fsencode(project)).hexdigest()[:12]
        self.path = self._switch.with_name(f"{Path(project).name[:40]}-{digest}.md")

    def is_on(self) -> bool:
        return self._switch.exists()

    def switch(self, *, on: bool) -> None:
        if on:
            self._make_folder()
            self._switch.touch(0o600)
        else:
            self._switch.unlink(missing_ok=True)

    def notes(self) -> list[str]:
        return [_plain(match[0]) for match in _NOTE.finditer(self._read())]

    def search(self, query: str) -> list[str]:
        """The notes with any of the words: those with the most first, and then the newest."""
        words = set(re.findall(r"\w+", query.casefold())[:30])

        def score(note: str) -> int:
            folded = note.casefold()
            return sum(len(word) for word in words if word in folded)

        newest = self.notes()[::-1]
        return sorted(filter(score, newest), key=score, reverse=True) if words else newest

    def add(self, note: str) -> bool:
        """False if it is there already."""
        item = _item(note)
        with self._locked():
            if _plain(item) in self.notes():
                return False
            self._write(self._read() + item)
        return True

    def remove(self, text: str) -> str:
        return self._put(text, "")

    def replace(self, text: str, note: str) -> str:
        return self._put(text, _item(note))

    def _put(self, text: str, item: str) -> str:
        """Put `item` in place of the one note that is or has `text`, and return that note."""
        wanted = _plain(text)
        with self._locked():
            content = self._read()
            notes = list(_NOTE.finditer(content))
            found = [each for each in notes if _plain(each[0]) == wanted][:1]
            if wanted and not found:
                found = [each for each in notes if wanted.casefold() in _plain(each[0]).casefold()]
            if len(found) != 1:
                raise ToolError(f"{len(found)} notes contain that text, and exactly one must.")
            self._write(content[: found[0].start()] + item + content[found[0].end() :])
        return _plain(found[0][0])

    def _read(self) -> str:
        try:
            if self.path.stat().st_size > LARGEST_FILE:
                raise ToolError(f"{self.path} is larger than the limit of 1 MiB.")
            content = self.path.read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise ToolError(f"{self.path} is not UTF-8; save it as UTF-8.") from None
        return content if content.endswith("\n") or not content else f"{content}\n"

    def _write(self, content: str) -> None:
        data = content.encode(errors="replace")
        if len(data) > LARGEST_FILE:
            raise ToolError("the notes would pass their limit of 1 MiB; delete some first.")
        target = self.path.resolve()  # the user may have linked it to a file of their own
        partial = target.with_suffix(".partial")
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)

    def _make_folder(self) -> None:
        self.path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.path.parent.mkdir(0o700, exist_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Against other sessions, which would otherwise write over each other's notes."""
        self._make_folder()
        descriptor = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _plain(text: str) -> str:
    return " ".join(re.sub(rf"^\s*{_MARKER}", "", text, count=1).split())


def _item(note: str) -> str:
    text = _plain(note)
    if not 0 < len(text) <= LONGEST_NOTE:
        raise ToolError(f"a note has from 1 to {LONGEST_NOTE} characters.")
    return f"- {text}\n"
