"""Adding and removing a worktree's folder and branch."""

from wirecode.checkpoints.git import DIFF, NO_FILTERS, quote, run
from wirecode.core.errors import WirecodeError
from wirecode.core.text import clean, clip
from wirecode.host.base import Host


async def add_worktree(host: Host, cwd: str, path: str, branch: str) -> str:
    """Check `branch` out at `path`, making it from HEAD if it is new; the commit it began at."""
    script = f"""
    path={quote(path)} branch={quote(branch)}
    git rev-parse --git-dir >/dev/null
    git rev-parse -q --verify HEAD >/dev/null ||
      {{ echo 'the repository has no commit' >&2; exit 1; }}
    git check-ref-format --branch "$branch" >/dev/null
    git show-ref -q --verify "refs/heads/$branch" ||
      git -c core.logAllRefUpdates=true branch --no-track "$branch" HEAD
    if [ ! -e "$path/.git" ]; then
      git worktree remove "$path" 2>/dev/null || :  # its record, if the folder was deleted
      git worktree add -q --no-checkout "$path" "$branch"
    fi
    sparse=$(git config --bool core.sparseCheckout || :)
    patterns=$(git rev-parse --path-format=absolute --git-path info/sparse-checkout)
    cd "$path"
    [ "$(git symbolic-ref -q HEAD)" = "refs/heads/$branch" ] ||
      {{ echo 'it holds another branch' >&2; exit 1; }}
    {NO_FILTERS}
    # An old git does not pass these on, and would need files that a partial clone lacks.
    own=$(git rev-parse --git-path info/sparse-checkout)
    if [ "$sparse" = true ] && [ -e "$patterns" ] && [ ! -e "$(git rev-parse --git-path index)" ]
    then
      [ -e "$own" ] || {{ mkdir -p "${{own%/*}}"; cp "$patterns" "$own"; }}
      [ "$(git config --bool core.sparseCheckout)" = true ] ||
        git config --worktree core.sparseCheckout true
    fi
    # The index is written last, so a checkout that a crash cut short has none.
    [ -e "$(git rev-parse --git-path index)" ] || git reset -q --hard
    {{ git rev-parse HEAD; git rev-list -g "refs/heads/$branch" --; }} | tail -n 1
    """
    try:
        return (await run(host, cwd, script)).strip()
    except WirecodeError as error:
        raise WirecodeError("WORKTREE_FAILED", f"no worktree at {path}: {error}") from error


async def finish_worktree(host: Host, path: str, base: str, message: str) -> str:
    """Commit what changed in a worktree; a summary of all that it changed since `base`."""
    script = f"""
    [ -f .git ] || {{ echo "$PWD is not a worktree" >&2; exit 1; }}
    git config user.name >/dev/null || export GIT_AUTHOR_NAME=Wirecode GIT_COMMITTER_NAME=Wirecode
    git config user.email >/dev/null || export EMAIL=wirecode@localhost
    git add -A
    git diff --cached --quiet {DIFF} || git -c gc.auto=0 -c maintenance.auto=false \\
      commit -q --no-gpg-sign --allow-empty-message -m {quote(message.replace(chr(0), ""))}
    git diff {DIFF} --stat=100 --stat-count=50 --end-of-options {quote(base)} HEAD --
    git diff {DIFF} --name-only --diff-filter=d --end-of-options {quote(base)} HEAD -- |
      git check-attr --stdin filter | grep -Ev ': (unspecified|unset)$' |
      sed 's/^/Warning: committed without its git filter; add it again before pushing: /'
    """
    return clip(clean(await run(host, path, script)).rstrip(), 8000)


async def remove_worktree(host: Host, cwd: str, path: str, branch: str = "") -> None:
    """Delete a worktree's folder, with anything uncommitted in it, and `branch` if one is named."""
    script = f"git worktree remove --force {quote(path)} || [ ! -e {quote(path)} ]\n"
    if branch:
        script += f"git branch -qD {quote(branch)}"
    await run(host, cwd, script)
