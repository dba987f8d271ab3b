"""A stranger's files: reading and copying them without leaving their folder."""

import json
import os
import re
import shutil
import stat
from typing import Any

from wirecode.config.files import MAX_BYTES, decode, mistake
from wirecode.core.errors import WirecodeError
from wirecode.host import files

MAX_FILES = 50_000
MAX_SIZE = 500 << 20
MAX_DEPTH = 64

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


def checked_name(written: str, source: str) -> str:
    """A plugin's or marketplace's name. It will be the name of a folder."""
    name = "-".join(written.lower().split())
    if not _NAME.fullmatch(name):
        problem = f'the name "{written[:80]}" must be up to 64 letters, digits, dots and dashes'
        raise mistake(source, problem)
    return name


def is_inside(root: str, path: str) -> bool:
    root = os.path.realpath(root)
    return os.path.commonpath([root, os.path.realpath(path)]) == root


def inside(root: str, relative: str) -> str:
    """The path that a manifest means, which no `..` or link may take out of `root`."""
    path = os.path.normpath(os.path.join(root, relative.strip().replace("\\", "/")))
    if not (relative.isprintable() and is_inside(root, path)):
        raise mistake(root, f'the path "{relative}" leads outside this folder')
    return path


def read_text(path: str) -> str:
    try:
        return decode(files.read(path, 0, MAX_BYTES + 1), path)
    except OSError as error:
        raise mistake(path, f"cannot be read: {error.strerror or error}") from None


def read_object(path: str) -> dict[str, Any]:
    """A JSON object, without its keys that are null."""
    try:
        document = json.loads(read_text(path))
        json.dumps(document, ensure_ascii=False).encode()  # a lone surrogate cannot be stored
    except (ValueError, RecursionError) as error:
        raise mistake(path, f"is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise mistake(path, "must be a JSON object")
    return {key: value for key, value in document.items() if value is not None}


def copy_tree(source: str, target: str, store: str) -> list[str]:
    """Copy a folder without `.git` and our own `store`. Returns a note on all else that stays."""
    source = os.path.realpath(source)
    store = os.path.realpath(store)
    notes = []
    count = 0
    size = 0
    pending = [""]
    while pending:
        folder = pending.pop()
        if folder.count("/") > MAX_DEPTH:
            raise mistake(source, f"has more than {MAX_DEPTH} levels of folders")
        os.mkdir(os.path.join(target, folder))
        for name in sorted(os.listdir(os.path.join(source, folder))):
            relative = os.path.join(folder, name)
            path = os.path.join(source, relative)
            if name == ".git" or path == store:
                continue
            info = os.lstat(path)
            count += 1
            size += info.st_size
            if count > MAX_FILES or size > MAX_SIZE:
                limit = f"{MAX_FILES:,} files or {MAX_SIZE >> 20} MiB"
                raise WirecodeError("PLUGIN", f"{source} is over the limit of {limit}.")
            copy = os.path.join(target, relative)
            if stat.S_ISDIR(info.st_mode):
                pending.append(relative)
            elif stat.S_ISREG(info.st_mode):
                shutil.copyfile(path, copy)
                os.chmod(copy, 0o755 if info.st_mode & stat.S_IXUSR else 0o644)
            elif not stat.S_ISLNK(info.st_mode):
                notes.append(f"{relative} is not a regular file")
            elif is_inside(source, path):
                os.symlink(os.path.relpath(os.path.realpath(path), os.path.dirname(path)), copy)
            else:
                notes.append(f"{relative} is a link that leads outside the plugin")
    return notes
