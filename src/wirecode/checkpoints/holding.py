"""Makes the store hold the files of an outline's commit, so that the repository may lose them.

The ref `HELD/<commit>` names the commit's tree, and is written only once the store has all of that
tree. Until then the work can be cut short, run again, or run twice at once.
"""

import asyncio
import os
import subprocess
from contextlib import suppress

from wirecode.checkpoints.archive import HELD, OUTLINED, OWN_OBJECTS, RELEASE
from wirecode.checkpoints.borrow import MAKE_ROOM_FOR_LINKS, linking
from wirecode.checkpoints.git import quote
from wirecode.checkpoints.workspace import LiveFiles
from wirecode.core.errors import WirecodeError
from wirecode.host import safe_git


async def begin(live: LiveFiles, commit: str) -> None:
    """In a process of this machine's that nobody waits for, and that may outlive this one.

    It has none of our keys or pipes. It leaves out a commit that would fill half of the store.
    """
    host = live.shell.host
    if await _is_held(live, commit):
        return
    script = safe_git.wrapped(
        _holding(live, commit, most_bytes=live.archive.limit // 2), live.shell.git, "/"
    )
    await asyncio.to_thread(
        subprocess.run,
        ["/bin/sh", "-c", 'nice /bin/sh -c "$1" &', "sh", script],
        cwd="/",
        env=safe_git.environment({**os.environ, "HOME": host.home}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


async def listing(live: LiveFiles, commit: str) -> str:
    """`git ls-tree -rz` of the commit. The store has its files afterwards."""
    if not await _is_held(live, commit):
        with suppress(WirecodeError):  # another process may have done better
            await live.shell.run(_holding(live, commit))
    try:
        return await live.archive.run(f"git ls-tree -rz {quote(f'{HELD}/{commit}')}")
    except WirecodeError as error:
        lost = f"That turn's files need the commit {commit[:8]}, which {live.root} has lost."
        raise WirecodeError("CHECKOUT_FAILED", lost) from error


async def _is_held(live: LiveFiles, commit: str) -> bool:
    return await live.shell.host.stat(f"{live.archive.folder}/{HELD}/{commit}") is not None


def _holding(live: LiveFiles, commit: str, most_bytes: int | None = None) -> str:
    archive = live.archive
    running = archive.scratch()  # as in `Archive.writing`
    in_store = archive.using(f"{archive.folder}/none")
    fits = f'[ "$(theirs rev-list --objects --disk-usage $tree)" -le {most_bytes} ]'
    return f"""
    commit={quote(commit)} running={quote(running)}
    cd {quote(live.root)}
    tree=$(git rev-parse --verify "$commit^{{tree}}")
    objects=$(git rev-parse --path-format=absolute --git-path objects)
    {in_store}
    theirs() {{ ({OWN_OBJECTS}; export GIT_OBJECT_DIRECTORY="$objects"; git "$@"); }}
    {"" if most_bytes is None else fits}
    {OUTLINED} | grep -qx "$commit"  # or its session has been deleted meanwhile

    cd "$GIT_DIR"; trap 'rm -f "$running" "$running".*' EXIT; trap exit TERM; : >"$running"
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
