"""Which checkout a git worktree belongs to, read from its files without running git."""

import posixpath

from wirecode.host.base import Host


async def main_checkout(host: Host, root: str) -> str:
    """The checkout that `root` is a worktree of, if that one says so too; otherwise `root`."""
    link = (await git_file(host, f"{root}/.git")).removeprefix("gitdir: ").removesuffix("\n")
    entry = posixpath.join(root, link)
    main, is_worktree, name = entry.rpartition("/.git/worktrees/")
    if not is_worktree or "/" in name:
        return root
    back = posixpath.join(entry, (await git_file(host, f"{entry}/gitdir")).removesuffix("\n"))
    is_known = await host.realpath(back) == await host.realpath(f"{root}/.git")
    return await host.realpath(main) if is_known else root


async def git_file(host: Host, path: str) -> str:
    try:
        return (await host.read(path, 0, 65_536)).decode(errors="surrogateescape")
    except OSError:  # it is absent, or a folder
        return ""
