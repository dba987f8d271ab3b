"""What was typed in this folder before. It has a file of its own, which is only appended to."""

import json
import os
from contextlib import suppress
from functools import cached_property

LONGEST_ENTRY = 100_000
MOST_READ = 2_000_000


class History:
    """Keeps the draft for as long as the user is stepping through earlier entries."""

    def __init__(self, home: str, cwd: str) -> None:
        self._path = f"{home}/history.jsonl"
        self._cwd = cwd
        self._back = 0  # steps from the draft
        self._draft = ""
        self._unsaved: list[str] = []  # the latest entry, if it is too long for the file

    @cached_property
    def entries(self) -> list[str]:
        """The latest first."""
        texts = []
        with suppress(OSError), open(self._path, "rb") as file:
            file.seek(max(0, os.path.getsize(self._path) - MOST_READ))
            for line in file:
                with suppress(ValueError, TypeError):
                    cwd, text = json.loads(line)
                    if cwd == self._cwd:
                        texts.append(str(text))
        return list(dict.fromkeys([*self._unsaved, *reversed(texts)]))

    def add(self, text: str) -> None:
        self._back = 0
        self.__dict__.pop("entries", None)
        if len(text) > LONGEST_ENTRY:
            self._unsaved = [text]
        elif text.strip():
            self._unsaved = []
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            with suppress(OSError), open(os.open(self._path, flags, 0o600), "w") as file:
                file.write(json.dumps([self._cwd, text]) + "\n")

    def step(self, step: int, current: str) -> str:
        """The entry before (-1) or after (1) the one shown. The draft comes after the latest."""
        if not self._back:
            self._draft = current
        self._back = min(max(0, self._back - step), len(self.entries))
        return self.entries[self._back - 1] if self._back else self._draft
