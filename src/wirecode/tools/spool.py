"""The file that holds all of a command's output."""

import os

MAX_BYTES = 64 * 2**20


class Spool:
    """Holds the final text, then a draft that the next write replaces. No failure escapes it.

    Text waits in memory until `keep`, so that a short output never touches the disk.
    """

    def __init__(self, path: str, patience: int) -> None:
        """`patience` is how many characters may wait."""
        self.path = path
        self.flaw: str | None = None  # why the file is not the whole output
        self._patience = patience
        self._waiting: str | None = ""
        self._draft = ""
        self._size = 0  # of the final text, in bytes

    def keep(self) -> None:
        if self._waiting is not None:
            text = self._waiting
            self._waiting = None
            self.write(text, self._draft)

    def write(self, final: str, draft: str) -> None:
        self._draft = draft
        if self._waiting is not None:
            self._waiting += final
            if len(self._waiting) > self._patience:
                self.keep()
        elif not self.flaw:
            try:
                self._save(final.encode(), draft.encode())
            except OSError as error:  # the command matters more than the copy of its output
                self.flaw = f", as far as it could be saved: {error.strerror}"

    def _save(self, final: bytes, draft: bytes) -> None:
        if not self._size:
            os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.seek(self._size)
            file.write((final + draft)[: MAX_BYTES - self._size])
            if file.truncate() == MAX_BYTES:
                self.flaw = f", up to its first {MAX_BYTES >> 20} MiB"
        self._size += len(final)
