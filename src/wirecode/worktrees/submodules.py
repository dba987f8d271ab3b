"""A worktree's submodules, as worktrees of those in the user's checkout. Nothing is fetched."""

from msgspec import Struct

from wirecode.checkpoints import git
from wirecode.checkpoints.git import quote
from wirecode.core.errors import WirecodeError
from wirecode.host.base import Host
from wirecode.worktrees import branches


class _Submodule(Struct, frozen=True):
    name: str
    commit: str


async def check_out(host: Host, source: str, tree: str) -> None:
    """Fill those that are checked out around `source`. Doing it again changes nothing."""
    for each in await _listed(host, tree):
        script = f"""
        path={quote(f"{tree}/{each.name}")} commit={each.commit}
        cd "$(git rev-parse --show-toplevel)"
        [ -d "$path" ] && [ ! -L "$path" ] && [ -e {quote(f"./{each.name}/.git")} ] || exit 0
        cd {quote(f"./{each.name}")}
        own=$PWD
        if [ ! -e "$path/.git" ]; then
          git cat-file -e "$commit" 2>/dev/null || exit 0
          git worktree add -q -f --detach --no-checkout "$path" "$commit"
        fi
        cd "$path"
        {git.NO_FILTERS}
        [ -e "$(git rev-parse --git-path index)" ] || git reset -q --hard
        printf %s "$own"
        """
        if own := await git.run(host, source, script):
            await check_out(host, own, f"{tree}/{each.name}")


async def finish(host: Host, tree: str, *, base: str, branch: str, message: str) -> str:
    """Commit the changes in each to its own `branch`, and say what they are since `base`."""
    summaries = []
    for each in await _listed(host, tree):
        path = f"{tree}/{each.name}"
        if not await host.stat(f"{path}/.git"):
            if await git.run(host, tree, f"ls -A {quote(path)} 2>/dev/null || :"):
                problem = f"{each.name} is a submodule that is not checked out, yet it has files"
                raise WirecodeError("WORKTREE_FAILED", problem)
            continue
        script = f"git rev-parse -q --verify {quote(f'{base}:{each.name}')} || echo {each.commit}"
        began_at = (await git.run(host, tree, script)).strip()
        inner = await finish(host, path, base=began_at, branch=branch, message=message)
        if own := await branches.finish_worktree(host, path, began_at, message):
            if not await _is_linked(host, path):
                problem = f"the changes in {each.name} are in a repository inside the worktree"
                raise WirecodeError("WORKTREE_FAILED", problem)
            await git.run(host, path, f"git update-ref {quote(f'refs/heads/{branch}')} HEAD")
            summaries.append(f"In the submodule {each.name}, on its own {branch}:\n{inner}{own}\n")
    return "".join(summaries)


async def linked(host: Host, tree: str) -> list[str]:
    """The paths of those that `check_out` has filled, at any depth."""
    found = []
    for each in await _listed(host, tree):
        path = f"{tree}/{each.name}"
        if await host.stat(f"{path}/.git") and await _is_linked(host, path):
            found += [each.name, *(f"{each.name}/{inner}" for inner in await linked(host, path))]
    return found


async def remove(host: Host, tree: str) -> None:
    """Each repository must forget its worktree before the folder that holds them all goes."""
    for name in reversed(await linked(host, tree)):
        await branches.remove_worktree(host, f"{tree}/{name}", f"{tree}/{name}")


async def _is_linked(host: Host, path: str) -> bool:
    """Whether its commits are kept elsewhere, unlike those of one that was cloned here."""
    script = "git rev-parse --path-format=absolute --git-dir --git-common-dir"
    return len(set((await git.run(host, path, script)).splitlines())) > 1


async def _listed(host: Host, tree: str) -> list[_Submodule]:
    script = "[ ! -e .gitmodules ] || git ls-files -z --stage"
    found = []
    for entry in (await git.run(host, tree, script)).split("\0"):
        if entry.startswith("160000 "):
            facts, _, name = entry.partition("\t")
            found.append(_Submodule(name, facts.split()[1]))
    return found
