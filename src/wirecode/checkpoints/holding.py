"""Makes the store hold the files of an outline's commit, so that the repository may lose them.

The ref `HELD/<commit>` names the commit's tree, and is written only once the store has all of that
tree. Until then the work can be cut short, run again, or run twice at once.

The process that does it in the background has a lock on its file in `tmp`, `<commit>.holding`. The
system frees that however the process ends.
"""

import asyncio
import fcntl
import os
import subprocess
from contextlib import suppress

from wirecode.checkpoints.archive import HELD, OUTLINED, OWN_OBJECTS, RELEASE
from wirecode.checkpoints.borrow import MAKE_ROOM_FOR_LINKS, linking
from wirecode.checkpoints.git import quote
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.core.errors import WirecodeError
from wirecode.host import safe_git
from wirecode.host.local import LocalHost

SUFFIX = ".holding"
WAIT_SECONDS = 30  # for a process that may have been stopped
_CLEAR_UP = 'rm -f "$running".* "$running"'


async def begin(live: LiveFiles, commit: str) -> None:
    """In a process of this machine's that no turn waits for, and that may outlive this one.

    It has none of our keys or pipes. It leaves out a commit that would fill half of the store.
    """
    host = live.shell.host
    if await host.stat(f"{live.archive.folder}/{HELD}/{commit}"):
        return
    running = f"{live.archive.folder}/tmp/{commit}{SUFFIX}"
    work = _holding(live, commit, running, most_bytes=live.archive.limit // 2)
    script = safe_git.wrapped(work, live.shell.git, "/")
    lock = os.open(running, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        if _take(lock):
            await asyncio.to_thread(
                subprocess.run,
                ["/bin/sh", "-c", 'nice -n 19 /bin/sh -c "$1" &', "sh", script],
                cwd="/",
                env=safe_git.environment({**os.environ, "HOME": host.home}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                process_group=0,  # Linux gives a new session a full share, however nice it is
            )
    finally:
        os.close(lock)


async def finish(live: LiveFiles) -> None:
    """Wait for those processes, and clear up after killed ones. Either keeps links in the store."""
    import glob

    if not isinstance(live.shell.host, LocalHost):
        return
    for running in glob.glob(f"{glob.escape(live.archive.folder)}/tmp/*{SUFFIX}"):
        with suppress(FileNotFoundError, TimeoutError), open(running, "r+b") as lock:
            async with asyncio.timeout(WAIT_SECONDS):
                while not _take(lock.fileno()):
                    await asyncio.sleep(0.02)
            await live.shell.run(f"running={quote(running)}; {_CLEAR_UP}")


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def listing(live: LiveFiles, commit: str) -> str:
    """`git ls-tree -rz` of the commit. The store has its files afterwards."""
    # Also if it is held, since a power cut or a collection beside that work can take some away.
    with suppress(WirecodeError):  # the repository may have lost what the store has
        await live.shell.run(_holding(live, commit, live.archive.scratch()))
    try:
        return await live.archive.run(f"git ls-tree -rz {quote(f'{HELD}/{commit}')}")
    except WirecodeError as error:
        lost = f"That turn's files need the commit {commit[:8]}, which {live.root} has lost."
        raise WirecodeError("CHECKOUT_FAILED", lost) from error


def _holding(live: LiveFiles, commit: str, running: str, most_bytes: int | None = None) -> str:
    """`running` names the file that stands for this work, as in `Archive.writing`."""
    archive = live.archive
    in_store = archive.using(f"{archive.folder}/none")
    fits = f'[ "$(theirs rev-list --objects --disk-usage $tree)" -le {most_bytes} ]'
    return f"""
    commit={quote(commit)} running={quote(running)}
    umask 077; trap {quote(_CLEAR_UP)} EXIT; trap exit TERM; : >"$running"
    cd {quote(live.root)}
    tree=$(git rev-parse --verify "$commit^{{tree}}")
    objects=$(git rev-parse --path-format=absolute --git-path objects)
    {in_store}
    theirs() {{ ({OWN_OBJECTS}; export GIT_OBJECT_DIRECTORY="$objects"; git "$@"); }}
    {"" if most_bytes is None else fits}
    {OUTLINED} | grep -qx "$commit"  # or its session has been deleted meanwhile

    cd "$GIT_DIR"
    # A later commit shares most of its files with the first, and it costs less to copy the rest.
    if [ -z "$(ls {HELD} 2>/dev/null)" ] && {MAKE_ROOM_FOR_LINKS}; then
      {linking('"$objects"')}
    fi
    {in_store}  # which now sees the links
    theirs rev-list --objects --no-object-names $tree | git cat-file --buffer --batch-check |
      awk '$2 == "missing" {{ print $1 }}' >"$running.missing"
    [ ! -s "$running.missing" ] ||
      theirs pack-objects -q --window=0 --stdout <"$running.missing" | git index-pack --stdin

    git rev-list --objects --quiet $tree
    mkdir -p {HELD}; echo $tree >"$running.ref"; mv -f "$running.ref" {HELD}/"$commit"
    {RELEASE}
    """
