"""What an import took, and what it could not."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from wirecode.config.files import line
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted


class ImportReport(Struct):
    dry_run: bool = False
    taken: Counter[str] = field(default_factory=Counter)  # by kind, such as "hook"
    present: Counter[str] = field(default_factory=Counter)
    notes: list[str] = []  # what was left behind
    failures: list[str] = []

    @contextmanager
    def attempt(self, path: str) -> Iterator[None]:
        """One file or session, whose failure is noted and stops nothing else."""
        before = self.taken.copy()
        try:
            yield
        except (WirecodeError, OSError, ValueError) as error:
            self.taken = before
            self.failures.append(str(error) if path in str(error) else f"{path}: {error}")

    def lines(self) -> list[str]:
        verb = "Would import" if self.dry_run else "Imported"
        lines = [f"{verb} {_counted(self.taken) or 'nothing new'}."]
        if self.present:
            lines.append(f"Already here: {_counted(self.present)}.")
        lines += [f"Note: {note}" for note in self.notes]
        lines += [f"Failed: {failure}" for failure in self.failures]
        return [line(text) for text in lines]


def _counted(kinds: Counter[str]) -> str:
    return ", ".join(counted(count, kind) for kind, count in kinds.items())
