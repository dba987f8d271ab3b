"""Git calls that run none of a repository's own programs, and the questions we put to one."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any

from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean, one_line
from wirecode.host import early_status, listing, safe_git
from wirecode.host.base import Host
from wirecode.host.local import LocalHost
from wirecode.host.safe_git import NO_FILTERS as NO_FILTERS
from wirecode.host.safe_git import quote as quote

OLDEST_GIT = [2, 31]
ANY_NAME = "a-name-that-no-rule-picks-out"  # so it is ignored only where everything is
STATUS_SECONDS = 1  # the first request waits for it

_SHORT = 20_000  # characters, which every system takes in one argument
_FROM_STDIN = 'eval "$(cat)"'  # where a script's size has no limit
DIFF = "--no-ext-diff --no-textconv --no-color --ignore-submodules=dirty"


def feed(words: Iterable[str], command: str) -> str:
    """A line of shell that pipes any number of words to `command`, each ended by a NUL."""
    quoted = quote(*words)
    return f"printf '%s\\0' {quoted} | {command}\n" if quoted else ""


async def together(*jobs: Awaitable[Any]) -> list[Any]:
    """Like `asyncio.gather`, but when one fails the others have ended before it says so."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class GitShell:
    """Runs a script, in one round trip, in which `git` is the safe call."""

    def __init__(self, host: Host, git: str) -> None:
        self.host = host
        self.git = f"{quote(git)} {safe_git.SETTINGS}"  # for where a shell function will not do

    @classmethod
    async def open(cls, host: Host) -> "GitShell":
        if git := await host.which("git"):
            return cls(host, git)
        raise WirecodeError("GIT_MISSING", "git is not installed")

    async def run(
        self, script: str, cwd: str = "/", timeout: float | None = None, *, data: str | None = None
    ) -> str:
        """A short script can be given `data` to read, which a shell would be slow to parse."""
        text = safe_git.wrapped(script, self.git, cwd)
        if data is None and (len(text) > _SHORT or "\0" in text):
            text, data = _FROM_STDIN, text
        stdin = (data or "").encode(errors="surrogateescape")
        done = await self.host.run_bare(text, stdin, timeout)
        if done.code:
            reason = done.stderr.decode(errors="replace") or f"git exited with status {done.code}"
            raise WirecodeError("GIT_FAILED", one_line(reason, 300))
        return done.stdout.decode(errors="surrogateescape")


async def run(host: Host, cwd: str, script: str, timeout: float | None = None) -> str:
    shell = await GitShell.open(host)
    return await shell.run(NO_FILTERS + script, cwd, timeout)


async def _ask(host: Host, cwd: str, script: str) -> str:
    """The answer to a question that we can do without."""
    try:
        return clean(await run(host, cwd, script, timeout=listing.SECONDS))
    except (WirecodeError, TimeoutError):
        return ""


_BRANCH = "git symbolic-ref -q --short HEAD || git rev-parse --short HEAD"


async def branch(host: Host, cwd: str) -> str:
    """The branch, or the commit when there is none; empty outside a repository."""
    return (await _ask(host, cwd, _BRANCH)).strip()


async def ignores(host: Host, cwd: str, name: str) -> bool:
    """Whether the repository around `cwd` ignores this path."""
    return bool(await _ask(host, cwd, f"git check-ignore {quote(name)}"))


class Status(Struct, frozen=True):
    branch: str
    changed: list[str] | None  # absolute paths; None if git could not tell in time
    ignored: list[str]
    top: str = ""  # the repository's folder
    commit: str = ""  # empty before the first one


async def status(host: Host, cwd: str) -> Status | None:
    """The branch and what differs from its last commit; None outside a repository."""
    try:
        async with asyncio.timeout(STATUS_SECONDS):
            early = await early_status.take(cwd) if isinstance(host, LocalHost) else None
            output = early or await (await GitShell.open(host)).run(safe_git.STATUS, cwd)
    except WirecodeError:
        return None
    except TimeoutError:
        return Status(await branch(host, cwd), None, [])
    place, head, *entries = output.split("\0")[:-1]
    top, _, commit = place.removesuffix("\n").rpartition("\n")
    if head.startswith("## No commits yet"):
        top, commit = place.removesuffix("\n"), ""
    name = head.removeprefix("## ").removeprefix("No commits yet on ").partition("...")[0]
    changed: list[str] = []
    ignored: list[str] = []
    for entry in entries:
        paths = ignored if entry.startswith("!!") else changed
        paths.append(f"{top}/{entry[3:]}".rstrip("/"))
    return Status(name, changed, ignored, top, commit)


async def context(host: Host, cwd: str) -> str:
    """The branch, recent commits and changed files, for a model; empty outside a repository."""
    script = f"""
    printf 'Branch: '; {_BRANCH}
    echo 'Recent commits:'; git log -5 --format='  %h %s' |
      awk '1; END {{ if (!NR) print "  none" }}'
    echo 'Changed files:'; git status --short --no-branch --ignore-submodules=dirty | awk '
      NR <= 40 {{ print "  " $0 }}
      END {{ if (!NR) print "  none"; if (NR > 40) print "  and " NR - 40 " more" }}'
    """
    return "\n".join(line[:200] for line in (await _ask(host, cwd, script)).splitlines())


async def list_files(host: Host, cwd: str) -> list[str]:
    return sorted((await files_as_text(host, cwd)).split("\0")[:-1])


async def files_as_text(host: Host, cwd: str, *, tracked: bool = False) -> str:
    """Files under `cwd` that are not ignored; outside a repository, those in no hidden folder.

    Each is ended by a NUL. One text is passed on and searched far faster than many short ones.
    The `tracked` ones alone can be had without reading any folder.
    """
    every = f"""
    {listing.EVERY_FILE} ||
    find . -type d \\( -name '.?*' -o -name node_modules \\) -prune -o ! -type d -print0"""
    command = "git ls-files -z --deduplicate" if tracked else every
    script = f"{{ {command}; }} | head -c {listing.MOST_BYTES}"
    shell = GitShell(host, await host.which("git") or "false")
    try:
        output = listing.whole_paths(clean(await shell.run(script, cwd, listing.SECONDS)))
    except (WirecodeError, TimeoutError):
        return ""
    return output[2:].replace("\0./", "\0") if output.startswith("./") else output


async def working_diff(host: Host, cwd: str, base: str = "HEAD") -> str:
    """A patch from `base` to the files as they are, new ones included."""
    script = f"""
    top=$(git rev-parse --show-toplevel); cd "$top"
    base={quote(base)} index=$(git rev-parse --git-path index)
    objects=$(git rev-parse --path-format=absolute --git-path objects)
    scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch/objects/info"; echo "$objects" >"$scratch/objects/info/alternates"
    [ ! -e "$index" ] || cp -p "$index" "$scratch/index"
    export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch/objects"
    [ "$base" != HEAD ] || git rev-parse -q --verify HEAD >/dev/null ||
      base=$(git mktree </dev/null)
    git add -AN --ignore-errors || :
    git diff-index -p --binary {DIFF} --end-of-options "$base" --
    """
    return clean(await run(host, cwd, script))
