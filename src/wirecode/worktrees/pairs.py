"""One repository's worktree beside the checkout that it came from, and what they have in common.

A merge writes files and makes no commit, so git cannot tell what has been merged. The worktree
keeps notes on that, and they count only as long as the files bear them out: a merge that has been
undone, by whatever means, is as if it had never been.
"""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from wirecode.checkpoints.git import feed, quote
from wirecode.host.base import Host
from wirecode.worktrees.files import Checkout, Listing, TreeEntry, blob, is_repository

NOTES = "wirecode.json"  # in git's own folder for the worktree, and so gone with it


class Handed(Struct, frozen=True, kw_only=True):
    """A version of one path that both sides have had, besides the committed one."""

    committed: TreeEntry | None  # a newer common commit that changes the path makes this void
    version: TreeEntry | None  # the worktree's
    before: TreeEntry | None = None  # the origin's, on each side of a merge
    after: TreeEntry | None = None


class Notes(Struct, kw_only=True):
    origin: str
    start: str  # the commit
    began: dict[str, Handed] = {}  # what it started with that was not committed
    merged: dict[str, list[Handed]] = {}  # oldest first


class Pair(Struct, frozen=True, kw_only=True):
    tree: Checkout
    prefix: str  # of a submodule's paths, with its slash
    notes: Notes
    notes_path: str
    ref: str  # keeps the content that the notes name from git's collector

    @property
    def origin(self) -> Checkout:
        return Checkout(self.tree.host, self.notes.origin)

    async def common_commit(self) -> str:
        """Where it began, or the later commit that both sides have by now."""
        start = self.notes.start
        script = f"""
        theirs=$(cd {quote(self.notes.origin)} && git rev-parse HEAD) &&
          both=$(git merge-base HEAD "$theirs") &&
          git merge-base --is-ancestor {start} "$both" || both={start}
        echo "$both"
        """
        return (await self.tree.run(script)).strip()

    def beginning(self, committed: Listing) -> Listing:
        """The files that its own changes are measured from."""
        files: dict[str, TreeEntry | None] = {**committed}
        for path, handed in self.notes.began.items():
            if handed.committed == committed.get(path):
                files[path] = handed.version
        return {path: entry for path, entry in files.items() if entry}

    async def last_merge(
        self, path: str, committed: TreeEntry | None, now: TreeEntry | None
    ) -> Handed | None:
        """The latest merge of `path` that the origin's file, as it is `now`, still shows."""
        for handed in reversed(self.notes.merged.get(path, [])):
            if handed.committed == committed and await self._shows(handed, now):
                return handed
        return None

    async def _shows(self, handed: Handed, now: TreeEntry | None) -> bool:
        """In doubt it does not, since that costs a conflict, where the opposite loses work."""
        if now in (handed.after, handed.before):
            return now == handed.after
        lines = await self._lines(now)
        to_after = _distance(lines, await self._lines(handed.after))
        return to_after < _distance(lines, await self._lines(handed.before))

    async def _lines(self, entry: TreeEntry | None) -> Counter[str]:
        return Counter((await self.tree.text(entry)).splitlines())

    async def note_merge(self, merged: Mapping[str, Handed]) -> None:
        for path, handed in merged.items():
            self.notes.merged.setdefault(path, []).append(handed)
        await self.save()

    async def save(self) -> None:
        notes = self.notes
        every = [*notes.began.values(), *(each for past in notes.merged.values() for each in past)]
        entries = {entry for each in every for entry in (each.version, each.before, each.after)}
        blobs = {blob(entry) for entry in entries if entry and not is_repository(entry)}
        if blobs:
            rows = (f"100644 blob {name}\t{name}" for name in blobs)
            tree = feed(rows, "git mktree -z --missing")
            await self.tree.run(f'git update-ref {quote(self.ref)} "$({tree})"')
        # This encoder keeps file names that are not UTF-8.
        await self.tree.host.write(self.notes_path, json.dumps(msgspec.to_builtins(notes)).encode())


def _distance(one: Counter[str], other: Counter[str]) -> int:
    return (one - other).total() + (other - one).total()


async def open_pair(tree: Checkout, *, prefix: str, name: str, otherwise: Notes) -> Pair:
    """`otherwise` stands in for the notes of a worktree that has none."""
    folder = (await tree.run("git rev-parse --absolute-git-dir")).removesuffix("\n")
    path = f"{folder}/{NOTES}"
    try:
        notes = msgspec.convert(json.loads(await tree.host.read(path)), Notes)
    except (FileNotFoundError, ValueError):
        notes = otherwise
    return Pair(
        tree=tree, prefix=prefix, notes=notes, notes_path=path, ref=f"refs/wirecode-base/{name}"
    )


async def origin_of(host: Host, tree: str) -> str | None:
    """The checkout that a worktree came from, if its notes say so. No git is run."""
    try:
        link = os.fsdecode(await host.read(f"{tree}/.git")).removeprefix("gitdir: ").rstrip("\n")
        notes = await host.read(posixpath.join(tree, link, NOTES))
        return msgspec.convert(json.loads(notes), Notes).origin
    except (OSError, ValueError):
        return None
