"""Patches of a checkout's uncommitted work, a branch, a commit or a worktree."""

from collections.abc import Mapping

from wirecode.checkpoints import git
from wirecode.checkpoints.git import DIFF, quote
from wirecode.core import patches
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean, one_line
from wirecode.core.views import Diff, DiffKind
from wirecode.host.base import Host
from wirecode.worktrees.files import SPARE_INDEX, TreeEntry, index_lines, is_repository
from wirecode.worktrees.pairs import Pair

LONGEST_PATCH = 10_000_000  # bytes
USUAL_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")

# Whatever git stores on the way goes to a folder of ours, so the repository is only read.
_SPARE_OBJECTS = """
mkdir -p "$scratch/objects/info"
git rev-parse --path-format=absolute --git-path objects >"$scratch/objects/info/alternates"
export GIT_OBJECT_DIRECTORY="$scratch/objects"
"""


async def of_git(host: Host, cwd: str, kind: DiffKind, ref: str | None) -> Diff:
    """`ref` is the base of a branch, or the commit."""
    await need_repository(host, cwd)
    if kind == "commit":
        return await _of_commit(host, cwd, "HEAD" if ref is None else ref)
    commit, about = await base_of(host, cwd, kind, ref)
    return patches.read(await _to_files(host, cwd, commit), about)


async def base_of(host: Host, cwd: str, kind: DiffKind, ref: str | None) -> tuple[str, str]:
    """What the files are compared with, and that in words. A branch began where it left `ref`."""
    if kind != "branch":
        return await _commit(host, cwd, "HEAD") or await _empty(host, cwd), "the working tree"
    base = await _usual_base(host, cwd) if ref is None else ref
    commit = await _named_commit(host, cwd, base)
    if not (fork := (await git.run(host, cwd, f"git merge-base HEAD {commit} || :")).strip()):
        advice = "If this is a shallow clone, run `git fetch --unshallow`."
        raise WirecodeError("INVALID", f"HEAD and {base} have no commit in common. {advice}")
    return fork, f"this branch since {base}"


async def _of_commit(host: Host, cwd: str, name: str) -> Diff:
    """Against its first parent."""
    commit = await _named_commit(host, cwd, name)
    # A shallow clone hides the parent, and would pass every file off as new.
    script = f"git cat-file commit {commit} | sed -n '/^$/q; s/^parent //p'"
    parent = next(iter((await git.run(host, cwd, script)).split()), None)
    if parent and not await _commit(host, cwd, parent):
        advice = "Run `git fetch --deepen=1`."
        raise WirecodeError("INVALID", f"This clone lacks the parent of {name}. {advice}")
    before = parent or await _empty(host, cwd)
    patch = await _patch(host, cwd, "", f"git diff-tree -p -M {DIFF} {before} {commit}")
    return patches.read(patch, f"commit {commit[:12]}")


async def of_pair(pair: Pair) -> str:
    """What a worktree has changed in one repository, committed or not."""
    commit = await pair.common_commit()
    began = pair.beginning(await pair.tree.listing(commit))
    now = await pair.tree.present()
    changed = [
        path
        for path in began.keys() | now.keys()
        if began.get(path) != now.get(path)
        and not (is_repository(began.get(path)) and is_repository(now.get(path)))
    ]
    if not changed:
        return ""

    def tree_of(side: Mapping[str, TreeEntry]) -> str:
        lines = index_lines({path: side[path] for path in changed if path in side})
        return f'rm -f "$GIT_INDEX_FILE"\n{lines}set -- "$@" "$(git write-tree)"\n'

    prefixes = quote(f"--src-prefix=a/{pair.prefix}", f"--dst-prefix=b/{pair.prefix}")
    prepare = f"set --\n{tree_of(began)}{tree_of(now)}"
    command = f'git diff-tree -p {DIFF} {prefixes} "$@"'
    return await _patch(pair.tree.host, pair.tree.root, prepare, command)


async def _to_files(host: Host, cwd: str, commit: str) -> str:
    prepare = "git add -AN --ignore-errors || :"
    return await _patch(host, cwd, prepare, f"git diff-index -p -M {DIFF} {commit} --")


async def _patch(host: Host, cwd: str, prepare: str, command: str) -> str:
    script = f"""
    top=$(git rev-parse --show-toplevel); cd "$top"
    {SPARE_INDEX}{_SPARE_OBJECTS}{prepare}
    {{ {command} || : >"$scratch/failed"; }} | head -c {LONGEST_PATCH + 1} >"$scratch/patch"
    cat "$scratch/patch"
    [ ! -e "$scratch/failed" ] || [ "$(wc -c <"$scratch/patch")" -gt {LONGEST_PATCH} ]
    """
    patch = await git.run(host, cwd, script)
    if len(patch.encode(errors="surrogateescape")) > LONGEST_PATCH:
        raise WirecodeError("TOO_LARGE", f"The diff is over {LONGEST_PATCH // 10**6} MB.")
    return clean(patch)


async def need_repository(host: Host, cwd: str) -> None:
    try:
        await git.run(host, cwd, "git rev-parse --show-toplevel")
    except WirecodeError as error:
        if "not a git repository" not in error.message:
            raise
        raise WirecodeError("NO_REPOSITORY", f"{cwd} is not in a git repository.") from None


async def _commit(host: Host, cwd: str, name: str) -> str | None:
    script = f"git rev-parse -q --verify --end-of-options {quote(name + '^{commit}')} || :"
    return (await git.run(host, cwd, script)).strip() or None


async def _named_commit(host: Host, cwd: str, name: str) -> str:
    commit = await _commit(host, cwd, name)
    if commit is None or not commit.isalnum():
        raise WirecodeError("INVALID", f'Git knows no branch or commit "{one_line(name, 80)}".')
    return commit


async def _empty(host: Host, cwd: str) -> str:
    return (await git.run(host, cwd, "git hash-object -t tree /dev/null")).strip()


async def _usual_base(host: Host, cwd: str) -> str:
    for name in USUAL_BASES:
        if await _commit(host, cwd, name):
            return name
    raise WirecodeError(
        "INVALID", "There is no main or master, so name the branch to compare with."
    )
