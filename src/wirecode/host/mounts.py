"""What a sandbox may see and change. Commands and file methods both follow this one layout."""

import asyncio
import os
import posixpath
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Literal

from msgspec import Struct

from wirecode.host.base import Host, Stat
from wirecode.host.paths import expand_home, within

Access = Literal["write", "read", "frozen", "hidden"]

PLACEHOLDER = 0o1755  # a mode that tells any session that the path is only a mount point
SYSTEM = ("/run", "/proc", "/dev")
SECRETS = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".password-store",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".local/share/keyrings",
    ".wirecode",
    ".kimi-code",
    ".kimi",
    ".claude",
    ".codex",
)
GIT_SETTINGS = r"^(core\.hookspath|include(if\..*)?\.path|extensions\.worktreeconfig)$"


def is_placeholder(found: Stat) -> bool:
    return found.mode & 0o1777 == PLACEHOLDER  # a folder may inherit the setgid bit


class Layout(Struct):
    """The deepest zone around a path decides its access."""

    roots: Sequence[str]
    zones: dict[str, Access]
    placeholders: dict[str, str]  # absent paths that need a mount point: "folder" or "file"
    seen: dict[str, Stat | None] = {}

    async def look(self, host: Host, paths: Iterable[str]) -> None:
        """Stat `paths` and the folders above them all at once: over SSH each is a round trip."""
        steps = {step for path in paths for step in _steps(path)}.difference(self.seen)
        found = await asyncio.gather(*(_lstat(host, step) for step in steps))
        self.seen.update(zip(steps, found, strict=True))

    def zone(self, path: str) -> str:
        return max((zone for zone in self.zones if within(path, zone)), key=len)

    def access(self, path: str) -> Access:
        return self.zones[self.zone(path)]

    async def freeze(self, host: Host, path: str, kind: str = "folder") -> None:
        """Make `path` unwritable, with every way of putting something else in its place."""
        path = posixpath.normpath(path)
        await self.look(host, [path])
        for step in _steps(path):
            parent = posixpath.dirname(step)
            found = self.seen[step]
            exposed = self.access(parent) == "write"
            if found and found.kind == "link":
                if exposed:  # nothing can be mounted on a link, only on the folder that holds it
                    if parent in self.roots:
                        raise OSError(
                            f"the sandbox cannot protect {step}, which is a symlink; "
                            "replace it with what it points to"
                        )
                    self.zones[parent] = "frozen"
                real = await host.realpath(step)
                if real != step:  # else a loop, which leads nowhere
                    await self.freeze(host, await host.realpath(path), kind)
                return
            if exposed and (not found or is_placeholder(found)):
                self.placeholders[step] = kind if step == path else "folder"
                self.zones.setdefault(step, "frozen")
            elif exposed and found:
                # A mount point cannot be renamed or removed.
                self.zones.setdefault(step, "write" if found.kind == "dir" else "frozen")
            if not found or found.kind == "file":
                return
        if self.access(path) == "write":
            self.zones[path] = "frozen"


def _steps(path: str) -> list[str]:
    """From the topmost folder down to `path`."""
    return list(accumulate(f"/{name}" for name in path.split("/") if name))


async def _lstat(host: Host, path: str) -> Stat | None:
    try:
        return await host.stat(path, follow=False)
    except PermissionError:
        return None


async def survey(host: Host, roots: Sequence[str], hidden: Sequence[str]) -> dict[str, Access]:
    """The zones that hold for a whole session."""
    zones: dict[str, Access] = {"/": "read", "/tmp": "write"}
    for root in roots:
        if root.startswith("/tmp/"):  # the way to it must not be rearranged either
            zones["/".join(root.split("/")[:3])] = "hidden"
    zones.update(dict.fromkeys(roots, "write"))
    for path in [*SYSTEM, *hidden, *(f"{host.home}/{name}" for name in SECRETS)]:
        zones[await host.realpath(path)] = "hidden"
    return zones


async def git_paths(host: Host, root: str) -> dict[str, str]:
    """The paths through which git can be made to run a program, each "folder" or "file"."""
    folders = [f"{root}/.git"]
    paths = {}
    found = await host.stat(folders[0])
    if not found or found.kind == "file":
        paths[folders.pop()] = "folder"
    asked = ["--path-format=absolute", "--git-common-dir", "--git-dir", "--show-toplevel"]
    common, own, top = (await _git(host, root, "rev-parse", *asked) or "\n\n").split("\n")[:3]
    names = ["commondir"]  # which would send git to another folder's config
    for setting in (await _git(host, root, "config", "-z", "--get-regexp", GIT_SETTINGS)).split(
        "\0"
    ):
        key, _, value = setting.partition("\n")
        value = expand_home(value, host.home)
        if key == "core.hookspath" and top and value:
            paths[posixpath.join(top, value)] = "folder"
        elif key.startswith("include") and common and value:
            paths[posixpath.normpath(posixpath.join(common, value))] = "file"
        elif key == "extensions.worktreeconfig":
            names.append("config.worktree")
    for folder in {*folders, common} - {""}:
        paths |= {f"{folder}/config": "file", f"{folder}/hooks": "folder"}
        paths[f"{folder}/modules"] = "folder"
        paths |= {f"{folder}/{name}": "file" for name in names}
        if own in ("", common):
            paths[f"{folder}/worktrees"] = "folder"
        elif await host.stat(f"{folder}/worktrees"):
            for other in await host.listdir(f"{folder}/worktrees"):
                paths |= {f"{folder}/worktrees/{other}/{name}": "file" for name in names}
    return paths


async def _git(host: Host, root: str, *arguments: str) -> str:
    try:
        done = await host.run(["git", *arguments], root)
    except FileNotFoundError:
        return ""
    return "" if done.code else os.fsdecode(done.stdout)
