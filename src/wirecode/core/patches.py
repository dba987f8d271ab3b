"""Which changes a command names, and a patch of git's read into its files."""

import codecs
import re
from typing import Literal, cast

from msgspec import Struct

from wirecode.core.text import counted
from wirecode.core.views import Diff, DiffKind, FileDiff

KINDS = ("working", "branch", "commit", "worktree", "session")
_FLAGS = {"--working": "working", "--base": "branch", "--commit": "commit"}
_HEADER = "diff --git "
_REMARK = re.compile(r"(?m)^\[.*\]\n")  # of ours, on what the patch leaves out


class Selection(Struct, frozen=True):
    of: DiffKind
    ref: str | None = None  # a branch's base, a commit or a worktree's name
    turns: int = 0  # a session's last prompts; 0 for all
    turn: int | None = None  # or the one prompt that began this turn


def readable(patch: str) -> str:
    """`patch` without the encoded content of binary files."""
    encoded = r"(?m)^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:.+\n)*\n?)+"
    return re.sub(encoded, "Binary files differ\n", patch)


def selected(text: str) -> tuple[Selection | None, str]:
    """The changes that the first words name, if any, and the rest. `--` ends those words."""
    word, rest = _first(text)
    kind = _FLAGS.get(word, word.lower())
    which = None
    if re.fullmatch("[0-9]{1,9}", word):
        which = Selection("session", turns=int(word))
    elif kind in ("session", "working"):
        which = Selection(cast(DiffKind, kind))
    elif kind in KINDS:
        ref, after = _first(rest)
        which = Selection(cast(DiffKind, kind), None if ref in ("", "--") else ref)
        rest = after
    else:
        rest = text
    word, after = _first(rest)
    return which, after if word == "--" else rest.strip()


def _first(text: str) -> tuple[str, str]:
    word, *rest = text.split(None, 1) or [""]
    return word, "".join(rest).strip()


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
    return of_files(list(files.values()), about, notes)


def of_files(files: list[FileDiff], about: str, notes: list[str]) -> Diff:
    added = sum(file.added for file in files)
    removed = sum(file.removed for file in files)
    return Diff(about=about, files=files, added=added, removed=removed, notes=notes)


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
