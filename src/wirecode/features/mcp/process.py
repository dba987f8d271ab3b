"""A stdio server's process. It needs no SDK, so it starts while the SDK is still loading."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from wirecode.features.mcp.settings import McpServer
from wirecode.host.paths import expand_home
from wirecode.host.processes import ENLIST, Group, OutputPipe, Watcher

MAX_MESSAGE = 64 << 20
GOODBYE = 0.1  # seconds to leave after stdin closes
GRACE = 0.3  # and then after SIGTERM


class Child:
    """A server's process. `answered` is true once it has written a whole line."""

    def __init__(self, group: Group, stdin: asyncio.WriteTransport, log: Callable[[bytes], None]):
        self.group = group
        self.stdin = stdin
        self.log = log
        self.answered = False

    async def lines(self) -> AsyncIterator[bytes]:
        """Each line of stdout. The end of the process is a ConnectionError."""
        rest = bytearray()
        while chunk := await self.group.read():
            *ends, start = chunk.split(b"\n")
            for end in ends:
                self.answered = True
                yield bytes(rest + end)
                rest.clear()
            rest += start
            if len(rest) > MAX_MESSAGE:
                raise ConnectionError(f"it sent a message of over {MAX_MESSAGE >> 20} MB")
        raise ConnectionError(f"it exited with status {await self.group.wait()}")

    async def keep_stderr(self) -> None:
        while chunk := await self.group.outputs[1].read():
            self.log(chunk)

    async def stop(self) -> None:
        self.stdin.abort()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.group.wait(), GOODBYE if self.answered else 0)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.group.stop(), GRACE)  # it kills when it is cut short
        await self.group.wait()


@asynccontextmanager
async def run_child(
    server: McpServer, cwd: str, env: Mapping[str, str], log: Callable[[bytes], None]
) -> AsyncIterator[Child]:
    home = env.get("HOME", "~")
    folder = os.path.join(cwd, expand_home(server.cwd, home))
    argv = ["/bin/sh", "-c", ENLIST + 'exec "$@"', "sh", folder, expand_home(server.command, home)]
    watcher = Watcher()
    outlet, inlet = os.pipe()
    with open(outlet, "rb", 0), open(inlet, "wb", 0) as pipe:
        stdin, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, pipe)
        try:
            outputs = [OutputPipe(), OutputPipe()]
            group = watcher.start(
                [*argv, *server.args], {**env, **server.env}, stdin=outlet, outputs=outputs
            )
            stdin.write(b"\n")  # what ENLIST waits for
            child = Child(group, stdin, log)
            stderr = asyncio.create_task(child.keep_stderr())
            try:
                yield child
            finally:
                await child.stop()
                await stderr
                watcher.forget(group)
                for output in group.outputs:
                    output.close()
        finally:
            if not stdin.is_closing():
                stdin.abort()
            await watcher.close()
