"""Whether any extension is installed, which is all that an ordinary start asks.

The `wirecode.extensions` entry points are found without `importlib.metadata`, which is slow.
Installing or removing a package changes the time of its folder on `sys.path`. So the result of a
search is kept with those times, and an ordinary start only compares them.
"""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from wirecode.config.files import MAX_BYTES
from wirecode.journal.files import make_folder, write_private

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace

GROUP = "wirecode.extensions"
SETTLED_NS = 2_000_000_000  # a folder that changed more recently may be in mid-install


class _Search(msgspec.Struct):
    folders: dict[str, int]  # and when each last changed
    files: list[str]


class Bundled(msgspec.Struct, frozen=True, kw_only=True):
    """One of our own. It loads with its command, and at the start once its `switch` exists."""

    name: str
    description: str
    switch: str  # a file in the home folder


BUNDLED = (Bundled(name="memory", description="notes that outlast a session", switch="memory/on"),)


def any_present(workspace: "Workspace") -> bool:
    return bool(
        os.path.lexists(f"{workspace.home}/extensions")
        or workspace.project.extension_files
        or switched_on(workspace.home)
        or package_files(workspace)
    )


def switched_on(home: str) -> list[Bundled]:
    return [each for each in BUNDLED if os.path.exists(f"{home}/{each.switch}")]


def package_files(workspace: "Workspace") -> list[str]:
    # `python -m` puts the working folder on the path, and what lies there needs trust.
    return declaring_files(workspace.home, {workspace.local_cwd, workspace.project.root})


def declaring_files(home: str, shunned: Collection[str]) -> list[str]:
    """Each `entry_points.txt` on `sys.path` that names our group, outside the `shunned` folders."""
    folders = {}
    for folder in sys.path:
        with suppress(OSError):
            if os.path.isabs(folder) and folder not in shunned:
                folders[folder] = os.stat(folder).st_mtime_ns
    cache = f"{home}/cache/entry-points.json"
    with suppress(OSError, ValueError), open(cache, "rb") as file:
        last = msgspec.json.decode(file.read(MAX_BYTES), type=_Search)
        if last.folders == folders:
            return last.files
    files = [path for folder in folders for path in _search(folder)]
    if os.path.isdir(home) and time.time_ns() - max(folders.values(), default=0) > SETTLED_NS:
        with suppress(OSError, ValueError):
            make_folder(os.path.dirname(cache))
            write_private(cache, msgspec.json.encode(_Search(folders, files)), sync=False)
    return files


def entry_points(path: str) -> dict[str, str]:
    """The `module` or `module:function` of each name in such a file."""
    from importlib.metadata import Distribution

    declared = Distribution.at(os.path.dirname(path)).entry_points.select(group=GROUP)
    return {each.name: ":".join(filter(None, [each.module, each.attr])) for each in declared}


def _search(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    found = []
    for name in names:
        if name.endswith((".dist-info", ".egg-info")):
            path = f"{folder}/{name}/entry_points.txt"
            with suppress(OSError), open(path, "rb", buffering=0) as file:
                if f"[{GROUP}]".encode() in file.read(MAX_BYTES):
                    found.append(path)
    return found
