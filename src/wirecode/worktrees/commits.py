"""Committing and restoring files on the user's word.

Here git is the user's own, with their hooks, filters and signing, as if they had typed the command.
"""

from collections.abc import Sequence

from wirecode.checkpoints import git
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean
from wirecode.core.views import FileDiff
from wirecode.host.base import Host

PATIENCE_S = 600  # hooks may run tests
LONGEST_COMPLAINT = 4000  # characters, from its end


async def commit(host: Host, root: str, message: str, files: Sequence[FileDiff]) -> str:
    """These files as they are, and nothing else that is staged. Returns the commit's short name."""
    if new := [file.path for file in files if file.status in ("added", "renamed")]:
        await _git(host, root, ["add", "--intent-to-add"], new)
    paths = [path for file in files for path in paths_of(file)]
    await _git(host, root, ["commit", "--quiet", "--only", f"--message={message}"], paths)
    return (await git.run(host, root, "git rev-parse --short HEAD")).strip()


async def restore(host: Host, root: str, base: str, file: FileDiff) -> None:
    """Make the file as it is in the commit `base`. The index is left alone, as undo leaves it."""
    if file.status != "added":
        source = [file.old_path or file.path]
        await _git(host, root, ["restore", "--worktree", f"--source={base}"], source)
    if file.status in ("added", "renamed"):
        await git.run(host, root, f"rm -f -- {git.quote(file.path)}")


def paths_of(file: FileDiff) -> list[str]:
    return [file.path, file.old_path] if file.old_path else [file.path]


async def _git(host: Host, root: str, words: list[str], paths: Sequence[str]) -> None:
    program = await host.which("git") or "git"
    argv = [program, *words, "--pathspec-from-file=-", "--pathspec-file-nul"]
    listed = "".join(f":(literal){path}\0" for path in paths).encode()
    try:
        done = await host.run(argv, root, stdin=listed, timeout=PATIENCE_S)
    except TimeoutError:
        message = f"git {words[0]} was stopped after {PATIENCE_S // 60} minutes."
        raise WirecodeError("GIT_FAILED", message) from None
    if done.code:
        said = clean((done.stdout + done.stderr).decode(errors="replace")).strip()
        raise WirecodeError("GIT_FAILED", f"git {words[0]} failed.\n{said[-LONGEST_COMPLAINT:]}")
