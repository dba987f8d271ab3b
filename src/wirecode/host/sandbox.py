"""Any host, confined by bubblewrap."""

import asyncio
import errno
import os
import posixpath
import shlex
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from wirecode.host import files, scripts
from wirecode.host.base import Completed, Host, Process, Stat
from wirecode.host.mounts import (
    PLACEHOLDER,
    Access,
    Layout,
    git_paths,
    is_placeholder,
    survey,
)
from wirecode.host.paths import within
from wirecode.host.shell import shell_argv

# Outside the sandbox nothing runs from the user's PATH, which may lead into the workspace.
SYSTEM_PATH = "/usr/bin:/bin:/run/current-system/sw/bin"
T = TypeVar("T")
# From a command and its folder to the existing real paths that are "hidden" or "frozen" for it.
Masks = Callable[[str, str], Awaitable[Mapping[str, Access]]]

# Runs a command with a root's placeholders in place. Removing one would undo its mount in every
# sandbox, so each holds a shared lock on the root and the last to finish clears up.
# `halt` is for a sandbox that was stopped while it started, before it could die with its parent.
GUARD = f"""
place() {{
  for path; do
    [ -e "$path" ] && continue
    case $path in */commondir) echo .;; esac >"$path.$$"
    chmod {PLACEHOLDER:o} "$path.$$" && mv -n "$path.$$" "$path"
  done
}}
halt() {{
  read -r _ _ _ _ own _ </proc/$$/stat
  for process in /proc/[0-9]*; do
    read -r pid name _ _ group _ <$process/stat
    [ "$name $group" != "(bwrap) $own" ] || kill -KILL $pid
  done
}}
clear() {{
  for path; do [ ! -e "$path.$$" ] || rm "$path.$$"; done
  flock -xn 8 || return
  for path; do [ ! -k "$path" ] || rm "$path"; done
  eval "rmdir $folders || chmod -t $folders"
}}
saved=$PATH PATH={SYSTEM_PATH} folders=$2 files=$3
trap 'halt 2>/dev/null; exit 143' TERM PIPE HUP
trap 'trap "" TERM HUP; eval "clear $files" 2>/dev/null' EXIT
exec 8<"$1" && flock -s 8 || exit 125
shift 3
eval "mkdir -m {PLACEHOLDER:o} $folders; place $files" 2>/dev/null
PATH=$saved "$@" 8<&-
"""

# Waits to be ended, as every command is when we die, and then has the private folder deleted by a
# process of another group, which may take as long as it needs.
DELETE = 'rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; }'
KEEPER = f"""
PATH={SYSTEM_PATH}
exec >/dev/null 2>&1
leave() {{ exec setsid /bin/sh -c {shlex.quote(DELETE)} "$folder"; }}
trap leave TERM
while :; do sleep 86400 & wait; done
"""

# Gives a command the terminal for itself, or Ctrl-C would end bubblewrap and everything in it.
FOREGROUND = 'set -m; "$@"; code=$?; exec 2>/dev/null; exit $code'


async def works(host: Host) -> bool:
    """Whether bubblewrap is there, and may make its namespaces."""
    if host.system != "Linux" or not (bwrap := await host.which("bwrap")):
        return False
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    try:
        tried = await host.run(
            [bwrap, "--unshare-all", *mounts, "/bin/sh", "-c", ":"], "/", timeout=5
        )
    except OSError:
        return False
    return tried.code == 0


async def sandboxed(
    host: Host,
    *,
    writable: Sequence[str],
    frozen: Sequence[str],
    hidden: Sequence[str],
    network: bool,
    tmp_of: Host | None = None,
    masks: Masks | None = None,
) -> Host:
    """`host`, but able to change only `writable` less `frozen`, and blind to `hidden`.

    Closing the sandbox ends its own commands and leaves `host` open. With `tmp_of`, it shares the
    /tmp of that sandbox, which must outlast it. `masks` bind each shell command that it spawns.
    """
    if host.system != "Linux":
        raise OSError("the sandbox needs Linux; run without it, or on a Linux host with --ssh")
    roots = [await host.realpath(root) for root in writable]
    bwrap = await host.which("bwrap")
    if not bwrap:
        raise OSError("the sandbox needs bubblewrap (bwrap): `sudo apt install bubblewrap`")
    zones = await survey(host, roots, hidden)
    # Renaming a folder above a secret would bring it out from under its mask.
    layout = Layout(roots, zones, {})
    await layout.look(host, zones)
    secrets = [path for path in zones if zones[path] == "hidden" and layout.seen[path]]
    guarded = dict.fromkeys([*frozen, *hidden, *secrets, bwrap], "folder")
    for root in roots:
        guarded |= await git_paths(host, root)
    # A worktree is of no use without its repository, nor a network without its name servers.
    needed = [path.removesuffix("/modules") for path in guarded if path.endswith(".git/modules")]
    needed.append("/run/current-system")
    if network:
        needed.append(await host.realpath("/etc/resolv.conf"))
    for path in needed:
        masked = layout.zone(path) in ("/run", "/tmp") or layout.access(path) == "hidden"
        if masked and not any(within(path, root) for root in roots) and await host.stat(path):
            zones[path] = "read"
    sandbox = Sandbox(
        host=host,
        bwrap=bwrap,
        roots=roots,
        zones=zones,
        guarded=guarded,
        network=network,
        masks=masks,
    )
    if isinstance(tmp_of, Sandbox):
        sandbox.tmp_owner = tmp_of
    else:
        await sandbox.make_scratch()
    try:
        if (tried := await sandbox.run(["/bin/sh", "-c", ":"], "/")).code:
            raise OSError(
                f"bubblewrap does not work here ({_said(tried)}); it needs user namespaces, "
                "which a container or AppArmor may forbid. On Ubuntu 24.04, load the profile "
                "bwrap-userns-restrict from the package apparmor-profiles. Or run without the "
                "sandbox"
            )
    except BaseException:
        await sandbox.close()
        raise
    return sandbox


class Sandbox(Host):
    """Shows its file operations the same files as its commands see.

    A read goes straight to the host only if no command ran meanwhile, which could swap in a link.
    """

    def __init__(
        self,
        host: Host,
        bwrap: str,
        roots: list[str],
        zones: dict[str, Access],
        guarded: dict[str, str],
        network: bool,
        masks: Masks | None,
    ) -> None:
        self.home = host.home
        self.shell = host.shell
        self.system = host.system
        self._host = host
        self._bwrap = bwrap
        self._view = Layout(roots, zones, {})
        self._guarded = guarded
        self._network = network
        self._masks = masks
        self._running: set[asyncio.Task[Any]] = set()
        self._started = 0
        self._renewing = asyncio.Lock()
        self.tmp_owner = self

    @property
    def _scratch(self) -> str:
        return self.tmp_owner._tmp

    async def make_scratch(self) -> None:
        """Make the folder that commands see as /tmp. It goes when its keeper does."""

        async def keep(folder: str) -> None:
            with suppress(OSError):
                await _attend(await self._host.spawn(f"folder={shlex.quote(folder)}{KEEPER}", "/"))

        made = await _outside(self._host, "mktemp -d /tmp/wirecode-XXXXXXXX")
        if made.code:
            raise OSError(f"the sandbox has no temporary folder: {_said(made)}")
        self._tmp: str = await self._host.realpath(os.fsdecode(made.stdout).strip())
        self._keeper: asyncio.Task[None] = asyncio.create_task(keep(self._scratch))

    async def realpath(self, path: str) -> str:
        for _ in range(files.MAX_LINKS):  # a link may lead into /tmp, which the host has elsewhere
            real = await self._host.realpath(self._outer(path))
            path = "/tmp" + real[len(self._scratch) :] if within(real, self._scratch) else real
            if self._outer(path) == real:
                return path
        raise files.failure(errno.ELOOP, path)

    async def stat(self, path: str, *, follow: bool = True) -> Stat | None:
        folder, name = posixpath.split(path)
        if follow or name in ("", ".", ".."):
            real = await self.realpath(path)
        else:
            real = posixpath.join(await self.realpath(folder), name)
        zone = self._view.zone(real)
        if self._view.zones[zone] == "hidden":
            roots = [root for root in self._view.roots if within(root, zone)]
            if not roots:
                raise _hidden(path)
            if not any(within(root, real) for root in roots):
                return None  # above a workspace there are only the folders that lead to it
        found = await self._host.stat(self._outer(real), follow=False)
        return None if found and self._is_placeholder(real, found) else found

    async def read(self, path: str, offset: int = 0, size: int = -1) -> bytes:
        quiet = not self._running
        started = self._started
        real = await self._visible(path)
        if quiet:
            data = await self._host.read(self._outer(real), offset, size)
            if started == self._started:
                return data
        # A running command could swap in a link between our check and our read.
        return await scripts.read(self, real, offset, size=size)

    async def write(self, path: str, data: bytes, *, mode: int | None = None) -> None:
        real = await self._visible(path)
        access = (await self._layout()).access(real)
        if access == "frozen":
            raise PermissionError(errno.EACCES, "The sandbox keeps configuration read-only", path)
        if access != "write":
            raise PermissionError(errno.EACCES, "The sandbox writes only in the workspace", path)
        await scripts.write(self, real, data, mode=mode)

    async def listdir(self, path: str) -> dict[str, Stat]:
        real = await self._visible(path)
        entries = (await self._host.listdir(self._outer(real))).items()
        return {n: found for n, found in entries if not self._is_placeholder(f"{real}/{n}", found)}

    async def which(self, program: str) -> str | None:
        path = await self._host.which(program)
        with suppress(PermissionError):
            return path if path and await self.stat(path) else None
        return None

    async def spawn(self, command: str, cwd: str, *, terminal: bool = False) -> Process:
        argv = shell_argv(self.shell, command)
        if terminal:
            argv = [self.shell, "-c", FOREGROUND, "sh", *argv]
        masks = await self._masks(command, cwd) if self._masks else {}
        outer = f"exec {shlex.join(await self._confine(argv, cwd, masks))}"
        process = await self._track(self._host.spawn(outer, "/", terminal=terminal))
        self._track(_attend(process))
        return process

    async def run(
        self,
        argv: Sequence[str],
        cwd: str,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Completed:
        program = argv[0] if "/" in argv[0] else await self.which(argv[0])
        if not program or not await self.stat(posixpath.join(cwd, program)):
            raise files.failure(errno.ENOENT, argv[0])
        confined = await self._confine([program, *argv[1:]], cwd, {})
        work = self._host.run(confined, "/", stdin=stdin, env=env, timeout=timeout)
        return await self._track(work)

    async def close(self) -> None:
        running = list(self._running)
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        with suppress(OSError):
            layout = await self._layout()
            if any(layout.seen[path] for path in layout.placeholders):  # a guard was killed
                await self.run(["/bin/sh", "-c", ":"], "/")
        if self.tmp_owner is self:
            with suppress(OSError):  # an SSH host may be out of reach by now
                await _outside(self._host, DELETE, self._scratch)
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    def _track(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._started += 1
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def _is_placeholder(self, path: str, found: Stat) -> bool:
        return is_placeholder(found) and any(within(other, path) for other in self._guarded)

    def _outer(self, path: str) -> str:
        """Where the host keeps what the sandbox calls `path`."""
        private = self._view.zone(path) == "/tmp" and "/tmp" not in self._view.roots
        return self._scratch + path[len("/tmp") :] if private else path

    async def _visible(self, path: str) -> str:
        real = await self.realpath(path)
        if self._view.access(real) == "hidden":
            raise _hidden(path)
        return real

    async def _layout(self, masks: Mapping[str, Access] = {}) -> Layout:
        """The layout for the tree as it is now: files come and go during a session."""
        layout = Layout(self._view.roots, dict(self._view.zones), {})
        if "/tmp" not in layout.roots:
            layout.zones["/tmp"] = "read"  # the host's, in which there is nothing to freeze
        await layout.look(self._host, [*layout.zones, *self._guarded, *masks])
        for path, access in sorted(masks.items()):
            await layout.freeze(self._host, path)
            if access == "hidden" and layout.access(path) != "hidden":
                layout.zones[path] = "hidden"
        for path, kind in self._guarded.items():
            await layout.freeze(self._host, path, kind)
            if layout.zones.get(path) == "frozen" and kind == "folder" and layout.seen.get(path):
                with suppress(FileNotFoundError, NotADirectoryError):
                    for name, found in (await self._host.listdir(path)).items():
                        if found.kind == "link":  # such as a hook kept among the sources
                            await layout.freeze(self._host, f"{path}/{name}", "file")
        layout.zones["/tmp"] = "write"
        return layout

    async def _confine(self, argv: list[str], cwd: str, masks: Mapping[str, Access]) -> list[str]:
        if not await self.stat(cwd):
            raise files.failure(errno.ENOENT, cwd)
        owner = self.tmp_owner
        async with owner._renewing:
            if owner._keeper.done():  # as when an SSH connection has dropped
                await owner.make_scratch()
        layout = await self._layout(masks)
        mounts = []
        last = []
        for path, access in sorted(layout.zones.items()):
            if path in ("/proc", "/dev"):
                mounts += [f"--{path[1:]}", path]
            elif access != "hidden":
                mounts += ["--bind" if access == "write" else "--ro-bind", self._outer(path), path]
            elif (kind := self._exposed(layout, path)) == "dir":
                if path in masks and not any(within(root, path) for root in layout.roots):
                    mounts += ["--perms", "0000"]  # git would take an empty folder for a deletion
                mounts += ["--tmpfs", path]
                last += ["--remount-ro", path]
            elif kind:
                mounts += ["--ro-bind", os.devnull, path]
        options = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent"]
        if self._network:
            options.append("--share-net")
        options += ["--setenv", "TMPDIR", "/tmp", "--unsetenv", "SSH_AUTH_SOCK"]
        options += ["--chdir", await self.realpath(cwd)]
        argv = [self._bwrap, *options, *mounts, *last, "--", *argv]
        for root in layout.roots:
            own = {p: kind for p, kind in layout.placeholders.items() if within(p, root)}
            if own and not any(within(root, other) for other in set(layout.roots) - {root}):
                lists = [shlex.join(p for p in own if own[p] == k) for k in ("folder", "file")]
                argv = ["/bin/sh", "-c", GUARD, "sh", root, *lists, *argv]
        return argv

    def _exposed(self, layout: Layout, path: str) -> str | None:
        """The kind of thing at a hidden path, unless it is absent or out of sight already."""
        around = layout.zone(posixpath.dirname(path))
        covered = layout.zones[around] == "hidden" or self._outer(around) != around
        if covered and not any(within(root, path) for root in layout.roots):
            return None
        found = layout.seen[path]
        return found.kind if found else "dir" if path in layout.placeholders else None


async def _attend(process: Process) -> None:
    try:
        with suppress(OSError):  # whoever spawned it hears of that
            await process.wait()
    except asyncio.CancelledError:
        await process.stop()
        raise


async def _outside(host: Host, script: str, *arguments: str) -> Completed:
    return await host.run(["/bin/sh", "-c", script, *arguments], "/", env={"PATH": SYSTEM_PATH})


def _said(done: Completed) -> str:
    return os.fsdecode(done.stderr).strip().partition("\n")[0]


def _hidden(path: str) -> PermissionError:
    return PermissionError(errno.EACCES, "The sandbox hides this path", path)
