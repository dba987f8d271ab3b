"""A checkout's files as git sees them, read and written without touching its index."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec import Struct

from wirecode.checkpoints import git
from wirecode.checkpoints.git import feed, quote
from wirecode.host.base import Host

TreeEntry = str  # a path's mode and object, as in "100644 e69de29..."
Listing = dict[str, TreeEntry]  # by path
REPOSITORY = "160000"

# The copy of the index spares git from reading the files that have not changed.
SPARE_INDEX = """
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT
index=$(git rev-parse --git-path index)
[ ! -e "$index" ] || cp -p "$index" "$scratch/index"
export GIT_INDEX_FILE="$scratch/index"
"""
# Git does not look at a file that is marked assume-unchanged or skip-worktree, as people do with
# their local settings. One that is absent keeps its mark, since a sparse checkout lacks it.
_UNMARK = r"""
git ls-files -vz | tr '\n\0' '\0\n' | sed -n 's/^[hsS] //p' | while IFS= read -r path; do
  [ ! -e "./$path" ] || printf '%s\n' "$path"
done | tr '\n\0' '\0\n' >"$scratch/marked"
[ ! -s "$scratch/marked" ] || for mark in assume-unchanged skip-worktree; do
  git update-index --no-$mark -z --stdin <"$scratch/marked"
done
"""
_KINDS = """for each; do
  if [ -L "$each" ] || [ -f "$each" ]; then printf f
  elif [ -d "$each" ] && [ -w "$each" ]; then printf d
  elif [ -e "$each" ]; then printf x
  else printf %s -; fi
done"""


def blob(entry: TreeEntry) -> str:
    return entry[7:]


def is_regular(entry: TreeEntry | None) -> bool:
    return entry is not None and entry.startswith("100")


def is_repository(entry: TreeEntry | None) -> bool:
    return entry is not None and entry.startswith(REPOSITORY)


def differences(old: Listing, new: Listing) -> dict[str, TreeEntry | None]:
    """What to write to get from one to the other. Repositories inside are left alone."""
    return {
        path: new.get(path)
        for path in old.keys() | new.keys()
        if old.get(path) != new.get(path)
        and not (is_repository(old.get(path)) or is_repository(new.get(path)))
    }


def index_lines(entries: Mapping[str, TreeEntry]) -> str:
    """Shell that puts these entries into the index."""
    rows = (f"{entry}\t{path}" for path, entry in entries.items())
    return feed(rows, "git update-index -z --index-info")


class Checkout(Struct, frozen=True):
    """The top folder of one repository's files."""

    host: Host
    root: str

    async def run(self, script: str) -> str:
        return await git.run(self.host, self.root, script)

    async def listing(self, commit: str) -> Listing:
        found = {}
        for row in (await self.run(f"git ls-tree -r -z {quote(commit)}")).split("\0")[:-1]:
            facts, _, path = row.partition("\t")
            mode, _, name = facts.split()
            found[path] = f"{mode} {name}"
        return found

    async def present(self, *, strict: bool = True) -> Listing:
        """Every file that is not ignored, as it is now. Their content goes into the repository.

        Unless `strict`, what git cannot read is left out.
        """
        return await self._indexed(
            "git add -A\n" if strict else "git add -A --ignore-errors || :\n"
        )

    async def look(self, paths: Collection[str]) -> Listing:
        """These files and links as they are now, ignored or not. None may lie past a link."""
        update = feed(paths, "git update-index --add --remove --replace -z --stdin")
        indexed = await self._indexed(update) if paths else {}
        return {path: indexed[path] for path in paths if path in indexed}

    async def _indexed(self, script: str) -> Listing:
        found = {}
        rows = await self.run(f"{SPARE_INDEX}{_UNMARK}{script}git ls-files -sz")
        for row in rows.split("\0")[:-1]:
            facts, _, path = row.partition("\t")
            found[path] = facts.rpartition(" ")[0]
        return found

    async def kinds(self, paths: Collection[str]) -> dict[str, str]:
        """By path: "f" for a file or link, "d" for a writable folder, "-" for nothing, else "x"."""
        script = feed((f"./{path}" for path in paths), f"xargs -0 sh -c {quote(_KINDS)} sh")
        return dict(zip(paths, await self.run(script) if paths else "", strict=True))

    async def files_below(self, folder: str) -> set[str]:
        found = await self.run(f"find {quote(f'./{folder}')} ! -type d -print0")
        return {path.removeprefix("./") for path in found.split("\0")[:-1]}

    async def text(self, entry: TreeEntry | None) -> str:
        return await self.run(f"git cat-file blob {blob(entry)} || :") if entry else ""

    async def write(self, entries: Mapping[str, TreeEntry | None]) -> None:
        """Give each path this content, or delete it and the folders that it leaves empty."""
        gone = [f"./{path}" for path, entry in entries.items() if entry is None]
        there = {path: entry for path, entry in entries.items() if entry}
        folders = sorted({path[2:].rpartition("/")[0] for path in gone} - {""})
        script = [
            SPARE_INDEX,
            feed(gone, "xargs -0 rm -f"),
            feed(folders, "xargs -0 rmdir -p -- 2>/dev/null || :"),
            index_lines(there),
            feed(there, "git checkout-index -f -z --stdin"),
        ]
        await self.run("".join(script))

    async def replace(self, entries: Mapping[str, TreeEntry | None]) -> None:
        """Like `write`, but each file keeps the permissions that git does not record."""
        script = []
        for path, entry in entries.items():
            with suppress(OSError):
                old = await self.host.stat(f"{self.root}/{path}") if is_regular(entry) else None
                if entry and old and old.kind == "file":
                    runnable = (old.mode & 0o444) >> 2 if entry.startswith("100755") else 0
                    script.append(f"chmod {old.mode & 0o666 | runnable:o} {quote(f'./{path}')}\n")
        await self.write(entries)
        if script:
            await self.run("".join(script))
