"""Our git index of one folder, which spares hashing unchanged files, and the survey beside it."""

from collections.abc import Collection

import msgspec

from wirecode.checkpoints.archive import BORROWS, OWN_OBJECTS, Archive
from wirecode.checkpoints.git import feed, quote
from wirecode.checkpoints.survey import Survey

PACK_FILES = 6000  # git's time to write one pack this way grows with the square of its files
WRITE_TREE = "-c core.looseCompression=0 write-tree"  # a tree is mostly hashes
_SPLIT_LATER = "-c splitIndex.maxPercentChange=100"  # or each pack would leave a large file behind


class Index:
    """One operation's copy of a shared index. After `open`, `survey` tells exactly what is in it.

    The two are shared as two files, so the survey's first line has its index's checksum and tree.
    """

    def __init__(self, archive: Archive, root: str) -> None:
        self.archive = archive
        self.root = root
        self.path = archive.scratch()
        self.survey = Survey()
        self.touched: set[str] = set()  # files that are no longer as the index saw them
        self.is_large = False  # git then keeps it in two files, and rewrites only the small one
        self.is_open = False
        self.shared = archive.index_of(root)
        self._checksum = "none"
        self._tree = ""  # of the index as it is now, if that is known

    async def run(self, script: str, data: str | None = None) -> str:
        shell = self.archive.shell
        using = self.archive.using(self.path, self.root)
        if self.is_large:
            using += f'git() {{ {shell.git} -c core.splitIndex=true "$@"; }}\n'
        return await shell.run(using + script, self.root, data=data)

    async def is_new(self) -> bool:
        return await self.archive.shell.host.stat(self.shared) is None

    def take_as_open(self, survey: Survey) -> None:
        """For one that was just filled with files that are as `survey` says."""
        self.survey = survey
        self.is_open = True

    async def read_survey(self) -> None:
        """Until `open` has checked it, it only tells where to start looking."""
        if self.is_open:
            return
        try:
            text = await self.archive.shell.host.read(f"{self.shared}.survey")
            first, _, rest = text.partition(b"\n")
            self.survey = Survey.decode(rest)
            self._checksum, self._tree = first.decode().split(":")
        except (OSError, ValueError, msgspec.ValidationError):
            self.survey = Survey()

    async def open(self) -> None:
        """It fails if the index names an object that is lost."""
        if self.is_open:
            return
        script = f"""
        cp -p {quote(self.shared)} "$GIT_INDEX_FILE" || exit 0
        if [ "$(cksum <"$GIT_INDEX_FILE")" = {quote(self._checksum)} ]
        then git cat-file -e {quote(self._tree)}; printf surveyed
        else git write-tree >/dev/null; git ls-files -z
        fi
        printf '//\\0'; git diff-files -z --name-only
        """
        files, _, touched = (await self.run(script)).partition("//\0")
        self.touched = set(touched.split("\0")[:-1])
        if files != "surveyed":
            self.survey = Survey.of_index(files.split("\0")[:-1])
            self._tree = ""

    async def remove(self, files: Collection[str]) -> None:
        if files:
            # From the end, so that git has little to move up.
            command = "git update-index --force-remove -z --stdin"
            await self.change(feed(sorted(files, reverse=True), command))

    async def change(self, script: str) -> str:
        self._tree = ""
        return await self.run(script)

    async def save(self, survey: Survey, add: Collection[str]) -> str:
        """Store the files `add`, then share the index and its `survey`. Returns git's tree."""
        if add or not self._tree:
            self._tree = (await self.run(self._adding(add))).strip()
        elif survey == self.survey:
            await self.discard()
            return self._tree
        # The survey may be cut short on its way, but then it is no JSON.
        script = f"""
        [ -e "$GIT_INDEX_FILE" ] || {{ cat >/dev/null; exit; }}
        {{ echo "$(cksum <"$GIT_INDEX_FILE"):{self._tree}"; cat; }} >"$GIT_INDEX_FILE.survey"
        mv -f "$GIT_INDEX_FILE" {quote(self.shared)} || :
        mv -f "$GIT_INDEX_FILE.survey" {quote(self.shared)}.survey || :
        """
        await self.run(script, survey.encode())
        return self._tree

    def _adding(self, add: Collection[str]) -> str:
        # Git cannot look for borrowed objects while it writes; `open` and `borrow` saw to them.
        script = f"lenient=; ! {BORROWS} || lenient=--missing-ok; {OWN_OBJECTS}\n"
        # Many new files go straight into one pack, which is faster and smaller than a file each.
        new = sorted(add)
        in_bulk = self.archive.packs_in_bulk and len(new) > 100
        git = "git -c core.bigFileThreshold=1" if in_bulk else "git"
        for start in range(0, len(new), PACK_FILES):
            command = f"{git} {_SPLIT_LATER} update-index --add --remove --replace -z --stdin"
            script += feed(new[start : start + PACK_FILES], command)
        return script + f"git {WRITE_TREE} $lenient\n"

    async def discard(self) -> None:
        await self.archive.shell.run(f"rm -f {quote(self.path)} {quote(self.path)}.*")
