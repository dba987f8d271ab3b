"""The worktrees that Wirecode has made of one repository."""

import asyncio
import os
import posixpath
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from msgspec import Struct

from wirecode.checkpoints import git
from wirecode.checkpoints.git import quote
from wirecode.core import patches
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean, one_line
from wirecode.core.views import Diff, Merged, Worktree
from wirecode.host.base import Host
from wirecode.host.paths import within
from wirecode.journal.catalog import workdir_key
from wirecode.worktrees import branches, diffs, ignored, merging, submodules
from wirecode.worktrees.files import Checkout, differences
from wirecode.worktrees.pairs import Handed, Notes, Pair, open_pair, origin_of

Fill = Callable[[str], Awaitable[None]]
BeforeWriting = Callable[[list[str]], Awaitable[None]]  # given the absolute paths
MOST_NAMED = 5  # files in a refusal

_NAME = re.compile(r"(?!.*\.\.)(?!.*\.(lock)?$)[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
# Git trips over a worktree that another git is still adding, and merges must take turns.
_TURNS: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Worktrees(Struct, frozen=True, kw_only=True):
    """Seen from `cwd`, which may be in any checkout of the repository. Git keeps all the facts."""

    host: Host
    home: str  # Wirecode's folder on that machine
    cwd: str

    async def every(self) -> list[Worktree]:
        return (await self._survey())[1]

    async def find(self, name: str) -> Worktree:
        known = {each.name: each for each in await self.every()}
        if name not in known:
            there = f"there are: {', '.join(known)}" if known else "this repository has none"
            problem = f'There is no worktree "{one_line(name, 80)}" ({there}).'
            raise WirecodeError("NO_WORKTREE", problem)
        return known[name]

    async def current(self) -> Worktree | None:
        """The one that `cwd` is in."""
        return next((each for each in await self.every() if within(self.cwd, each.path)), None)

    async def create(
        self,
        name: str | None = None,
        *,
        present: bool = False,
        fill: Fill | None = None,
        path: str | None = None,
    ) -> Worktree:
        """A new one on the branch `wirecode/NAME`, at HEAD unless that branch exists.

        With `present` it also has what is not committed here. `fill` may change its files, at the
        path that it is given. Neither counts among the worktree's own changes.
        """
        name = os.urandom(3).hex() if name is None else name
        if not _NAME.fullmatch(name):
            rule = "Use up to 100 letters, digits, dots and dashes."
            raise WirecodeError("INVALID", f'"{one_line(name, 40)}" cannot name a worktree. {rule}')
        async with self._turn():
            main, known = await self._survey()
            for each in known:
                if each.name == name and await self.host.stat(each.path):
                    raise WirecodeError("WORKTREE_EXISTS", f"The worktree {name} exists already.")
            taken = f"git for-each-ref {quote(f'refs/heads/{branch_of(name)}')}"
            if (present or fill) and await git.run(self.host, main, taken):
                raise WirecodeError("WORKTREE_EXISTS", f"The branch {branch_of(name)} exists.")
            path = path or f"{self.home}/worktrees/{workdir_key(main)}/{name}"
            path = await self.host.realpath(path)
            try:
                await self._furnish(path, present, fill)
            except BaseException:
                if await self.host.stat(f"{path}/.git"):
                    await self._delete(await self.find(name))
                raise
        return await self.find(name)

    async def ensure(self, path: str, *, present: bool = False) -> str:
        """Make the one at `path`, or finish making it. Returns the commit that it began at."""
        async with self._turn():
            path = await self.host.realpath(path)
            is_finished = present and await origin_of(self.host, path) is not None
            return await self._furnish(path, present and not is_finished, None)

    async def _furnish(self, path: str, present: bool, fill: Fill | None) -> str:
        host = self.host
        name = posixpath.basename(path)
        start = await branches.add_worktree(host, self.cwd, path, branch_of(name))
        await submodules.check_out(host, self.cwd, path)
        origin = Checkout(host, await self._top())
        pairs = await self._pairs(path, origin.root)
        if fill:
            await fill(path)
        for pair in pairs:
            if present or fill:
                await _begin_as_it_is(pair, copy_origin=present)
            await pair.save()
        await ignored.copy_included(origin, path, await host.realpath(self.cwd))
        return start

    async def folder_in(self, tree: str) -> str:
        """The folder of a worktree that corresponds to `cwd`, if it has one."""
        folder = posixpath.normpath(f"{tree}/{posixpath.relpath(self.cwd, await self._top())}")
        return folder if await self.host.stat(folder) else tree

    async def diff(self, name: str) -> Diff:
        """All that it has changed since it began, committed or not."""
        pairs = await self._pairs_of(await self.find(name))
        patch = "".join([await diffs.of_pair(pair) for pair in pairs])
        return patches.read(patch, f"the worktree {name}")

    @asynccontextmanager
    async def unchanged(self) -> AsyncIterator[None]:
        """Afterwards the one that `cwd` is in has its files as they were, ignored ones apart."""
        async with self._turn():
            tree = await self.current()
        if tree is None:
            raise WirecodeError("NO_WORKTREE", f"{self.cwd} is not in a worktree.")
        kept = [(pair.tree, await pair.tree.present()) for pair in await self._pairs_of(tree)]
        try:
            yield
        finally:
            for checkout, files in kept:
                await checkout.write(differences(await checkout.present(strict=False), files))

    async def plan_merge(self, name: str, *, markers: bool = False) -> merging.Merge:
        """What `merge` would do now."""
        pairs = await self._pairs_of(await self.find(name))
        return await merging.plan(name, pairs, markers=markers)

    async def merge(
        self, name: str, *, markers: bool = False, before_writing: BeforeWriting | None = None
    ) -> Merged:
        """Write its changes into the checkout that it came from: all of them, or none.

        Undo covers this where it covers a command, which is inside a call that has a checkpoint.
        """
        async with self._turn():
            merge = await self.plan_merge(name, markers=markers)
            if before_writing and merge.paths and not merge.outcome.conflicts:
                await before_writing(merge.paths)
            return await merge.apply()

    async def remove(self, name: str, *, force: bool = False) -> str | None:
        """Returns its branch if that stays, as it does with commits that no other has."""
        async with self._turn():
            tree = await self.find(name)
            if not force and (loss := await self._loss(tree)):
                advice = "Merge it first, or remove it with --force."
                raise WirecodeError("UNMERGED", f"The worktree {name} has {loss}. {advice}")
            return await self._delete(tree)

    async def shelve(self, path: str, *, base: str, message: str) -> str:
        """Commit one's work to its branch, remove its folder, and sum up its changes, if any."""
        host = self.host
        name = posixpath.basename(path)
        branch = branch_of(name)
        async with self._turn():
            summary = await submodules.finish(host, path, base=base, branch=branch, message=message)
            summary += await branches.finish_worktree(host, path, base, message)
            await submodules.remove(host, path)
            await branches.remove_worktree(host, self.cwd, path, "" if summary else branch)
        return summary

    async def _loss(self, tree: Worktree) -> str | None:
        """What would be lost with it."""
        if not await self.host.stat(tree.path):
            return None
        for pair in await self._pairs_of(tree):
            if await _is_published(pair):
                continue
            outcome = (await self.plan_merge(tree.name)).outcome
            if unmerged := [*outcome.files, *outcome.conflicts]:
                return f"changes that are not merged: {_some(unmerged)}"
            if not pair.prefix and not await pair.tree.run("git for-each-ref --contains HEAD"):
                return "commits that are on no branch"
        if own := await ignored.only_in(Checkout(self.host, tree.path), tree.origin):
            return f"ignored files that {tree.origin} lacks: {_some(own)}"
        return None

    async def _delete(self, tree: Worktree) -> str | None:
        main, _ = await self._survey()
        if await self.host.stat(tree.path):
            for pair in await self._pairs_of(tree):
                await pair.tree.run(f"git update-ref -d {quote(pair.ref)}")
            await submodules.remove(self.host, tree.path)
        await branches.remove_worktree(self.host, main, tree.path)
        branch = branch_of(tree.name)
        script = f"""
        git update-ref -d {quote(f"refs/wirecode-base/{tree.name}")}
        git show-ref -q --verify {quote(f"refs/heads/{branch}")} || exit 0
        git rev-list -1 {quote(f"refs/heads/{branch}")} --not {_others(branch)} | grep . ||
          git branch -qD {quote(branch)} || echo kept
        """
        return branch if await git.run(self.host, main, script) else None

    async def _survey(self) -> tuple[str, list[Worktree]]:
        """The repository's first checkout, and our worktrees."""
        await diffs.need_repository(self.host, self.cwd)
        rows = await git.run(self.host, self.cwd, "git worktree list --porcelain")
        blocks = [block.splitlines() for block in rows.split("\n\n") if block]
        main, *others = [dict(line.partition(" ")[::2] for line in block) for block in blocks]
        ours = await self.host.realpath(f"{self.home}/worktrees")
        found = [
            Worktree(
                name=posixpath.basename(each["worktree"]),
                path=each["worktree"],
                branch=each.get("branch", "").removeprefix("refs/heads/") or None,
                origin=await origin_of(self.host, each["worktree"]) or main["worktree"],
            )
            for each in others
            if within(each["worktree"], ours)
        ]
        return main["worktree"], found

    async def _pairs_of(self, tree: Worktree) -> list[Pair]:
        if not await self.host.stat(tree.path):
            raise WirecodeError("NO_WORKTREE", f"The folder {tree.path} has been deleted.")
        return await self._pairs(tree.path, tree.origin)

    async def _pairs(self, path: str, origin: str) -> list[Pair]:
        """The worktree itself, and then its submodules."""
        name = posixpath.basename(path)
        first = f"git rev-list -g {quote(f'refs/heads/{branch_of(name)}')} -- 2>/dev/null || :"
        pairs = []
        for inner in ["", *await submodules.linked(self.host, path)]:
            tree = Checkout(self.host, f"{path}/{inner}".rstrip("/"))
            commits = await tree.run(
                "git rev-parse HEAD" if inner else f"git rev-parse HEAD; {first}"
            )
            notes = Notes(origin=f"{origin}/{inner}".rstrip("/"), start=commits.split()[-1])
            prefix = f"{inner}/" if inner else ""
            pairs.append(await open_pair(tree, prefix=prefix, name=name, otherwise=notes))
        return pairs

    async def _top(self) -> str:
        top = await git.run(self.host, self.cwd, "git rev-parse --show-toplevel")
        return top.removesuffix("\n")

    def _turn(self) -> asyncio.Lock:
        return _TURNS.setdefault(self.home, asyncio.Lock())


def branch_of(name: str) -> str:
    return f"wirecode/{name}"


def _others(branch: str) -> str:
    """For `git rev-list`: every branch and tag but this one."""
    return f"--exclude={quote(branch)} --branches --tags --remotes"


async def _is_published(pair: Pair) -> bool:
    """Whether all of its work is committed, and another branch or a remote has those commits."""
    script = f"""
    git status --porcelain --untracked-files=normal --ignore-submodules=none
    git rev-list -1 HEAD --not {_others("wirecode/*")}
    """
    return not await pair.tree.run(script)


async def _begin_as_it_is(pair: Pair, *, copy_origin: bool) -> None:
    committed = await pair.tree.listing(pair.notes.start)
    files = await (pair.origin if copy_origin else pair.tree).present(strict=False)
    differing = differences(committed, files)
    if copy_origin:
        await pair.tree.write(differing)
        files = await pair.tree.present()  # which lacks any that only the origin's index tracks
    for path in differing:
        pair.notes.began[path] = Handed(committed=committed.get(path), version=files.get(path))


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - MOST_NAMED:,} more" if len(paths) > MOST_NAMED else ""
    return clean(", ".join(paths[:MOST_NAMED])) + more
