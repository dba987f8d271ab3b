"""One command on a terminal that the SSH server provides."""

import asyncio
import errno
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

from wirecode.host import files
from wirecode.host.base import Host, Process
from wirecode.host.shell import no_terminal
from wirecode.host.ssh_process import RemoteProcess, dropped, no_room

# A terminal would echo the script and cut its long lines, so it travels in a private file.
STAGE = 'file=$(mktemp /tmp/wirecode-XXXXXXXX) && cat >"$file" && printf %s "$file"'

# A command may ignore the loss of its terminal. This one has a lifeline, and ends it then.
KEEPER = """
trap 'kill -TERM -$group; kill -HUP -$group && sleep 1; kill -KILL -$group; exit' TERM
echo ready
while :; do sleep 86400 & wait; done
"""


class RemoteTerminal(RemoteProcess):
    """The channel's input is the keyboard, and the channel's end is the command's."""

    def __init__(self) -> None:
        super().__init__(streamed=True)
        self._keeper: Process | None = None

    async def stage(self, host: Host, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> str:
        """Leave the script on `host`, and return the command that the channel is to run."""
        found = await host.stat(cwd)
        if not found or found.kind != "dir":
            raise files.failure(errno.ENOENT, cwd)
        lines = [
            'rm -f "$0"',
            *(f"export {shlex.quote(f'{name}={value}')}" for name, value in env.items()),
            "stty -echo",
            f"printf '\\377{self._token}%s\\n' $$",
            "read -r _ || exit",
            "stty echo",
            f"cd {shlex.quote(cwd)} && exec {shlex.join(argv)}",
        ]
        script = os.fsencode("\n".join(lines))
        staged = await host.run(["/bin/sh", "-c", STAGE], "/", stdin=script)
        if staged.code:
            raise no_room()
        return f"exec /bin/sh {os.fsdecode(staged.stdout)}"

    async def guard(self, host: Host) -> None:
        """Tie the command's life to the connection's, and only then let it start."""
        try:
            while not self.out.words:
                await self._change()
            self._keeper = await host.spawn(f"group={int(self.out.words[0])}{KEEPER}", "/")
            await self._keeper.read()
            self.send(b"\n")
        except BaseException:
            await self.stop()
            raise

    async def read(self) -> bytes:
        while not self.out.data and not self.closed:
            await self._change()
        data = bytes(self.out.data)
        self.out.data.clear()
        self._channel.resume_reading()
        return data

    def send(self, keys: bytes) -> None:
        try:
            self._channel.write(keys)
        except BrokenPipeError:
            raise no_terminal() from None

    def resize(self, columns: int, rows: int) -> None:
        self._channel.change_terminal_size(columns, rows)

    async def wait(self) -> int:
        await self._channel.wait_closed()
        await self._release()
        code = self._channel.get_returncode()
        if code is None and not self._stopping:
            raise dropped()
        return -1 if code is None else code

    async def stop(self) -> None:
        self._stopping = True
        self._channel.resume_reading()
        await self._release()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._channel.wait_closed(), 1)
        self.hang_up()

    def hang_up(self) -> None:
        self._stopping = True
        self._channel.abort()

    async def _release(self) -> None:
        if self._keeper:
            await self._keeper.stop()
