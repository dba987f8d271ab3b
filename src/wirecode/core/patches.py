"""Reads a patch of git's into its files."""

import codecs
import re
from typing import Literal

from wirecode.core.text import counted
from wirecode.core.views import Diff, FileDiff

_HEADER = "diff --git "
_REMARK = re.compile(r"(?m)^\[.*\]\n")  # of ours, on what the patch leaves out


def read(patch: str, about: str) -> Diff:
    """No line of a file's content can pass for a header, since each begins with a sign."""
    notes = [remark.strip("[]\n") for remark in _REMARK.findall(patch)]
    _, *pieces = re.split(f"(?m)^(?={_HEADER})", _REMARK.sub("", patch))
    files: dict[str, FileDiff] = {}
    for file in map(_file, pieces):
        if first := files.get(file.path):  # git deletes and adds a file that became a link
            file.status = "modified"
            file.removed += first.removed
            file.patch = first.patch + file.patch
        files[file.path] = file
    return Diff(
        about=about,
        files=list(files.values()),
        added=sum(file.added for file in files.values()),
        removed=sum(file.removed for file in files.values()),
        notes=notes,
    )


def size(diff: Diff) -> str:
    return f"{counted(len(diff.files), 'file')}, +{diff.added:,} −{diff.removed:,}"


def _file(patch: str) -> FileDiff:
    head, _, hunks = patch.partition("\n@@ ")
    facts = dict(re.findall(r"(?m)^(rename from|rename to|new file|deleted file) (.*)", head))
    status: Literal["added", "modified", "deleted", "renamed"] = "modified"
    old_path = None
    if "rename to" in facts:
        status = "renamed"
        path = _unquoted(facts["rename to"])
        old_path = _unquoted(facts["rename from"])
    else:
        both = head.partition("\n")[0].removeprefix(_HEADER)
        path = _unquoted(both[: len(both) // 2])[2:]  # the two names are equally long
    if "new file" in facts:
        status = "added"
    elif "deleted file" in facts:
        status = "deleted"
    return FileDiff(
        path=path,
        status=status,
        old_path=old_path,
        added=hunks.count("\n+"),
        removed=hunks.count("\n-"),
        binary="\nBinary files " in head,
        patch=patch,
    )


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    escaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
    return escaped.encode("latin-1").decode(errors="replace")
