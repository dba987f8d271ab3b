"""Files that a front end keeps in the home folder, as private and durable as the logs."""

import os
import shutil
from pathlib import Path

from wirecode.config.files import read_whole
from wirecode.features import table
from wirecode.journal import catalog
from wirecode.journal.files import make_folder, sync_paths, write_private

MAX_FILE_BYTES = 1 << 30  # a log, or a note that holds a task's patch


class PrivateFolder:
    """It is made on the first write. A file is replaced in one step, and is its owner's alone."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def read(self, name: str) -> bytes | None:
        try:
            return read_whole(self._path / name, MAX_FILE_BYTES)
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes) -> None:
        path = self._path / name
        make_folder(str(path.parent))
        write_private(str(path), data)

    def remove(self, name: str) -> None:
        (self._path / name).unlink()

    def clear(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)


def keep_name(path: str) -> None:
    """Make sure that a file that was just created is still there after a power cut."""
    sync_paths([os.path.dirname(os.path.realpath(path))])


def session_files(home: str, id: str) -> dict[str, bytes]:
    """A closed session's files by their path below `home`, to be written into another home."""
    paths = Path(catalog.find(home, "", id, table.logic())).rglob("*")
    kept = (path for path in paths if path.is_file() and path.name != "lock")
    return {str(path.relative_to(home)): read_whole(path, MAX_FILE_BYTES) for path in kept}
