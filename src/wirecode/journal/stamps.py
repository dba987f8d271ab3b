"""Tells a cache that the code which filled it has changed, by an upgrade or an edit."""

import os
import zlib
from contextlib import suppress

from wirecode import __version__


def code_stamp(*folders: str) -> str:
    """Of the files right inside these folders. A single executable has only its version."""
    facts = []
    for folder in sorted(set(folders)):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".py"):
                    stat = entry.stat()
                    facts.append(f"{entry.path} {stat.st_size} {stat.st_mtime_ns}")
    return f"{__version__} {zlib.crc32(os.fsencode(' '.join(sorted(facts)))):08x}"
