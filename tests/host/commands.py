"""Watching real commands from a test."""

import asyncio
import fcntl
import sys

# Holds a lock on the file "alive" for as long as it lives, which shows across namespaces.
LINGER = "(exec 5>alive; flock 5; echo up >ready; exec sleep 100)"
AWAIT_LINGER = "until [ -s ready ]; do sleep 0.01; done"

AGENT = """
import asyncio, os, sys
from wirecode.host.local import LocalHost

async def main(kind, target, work, command):
    host = LocalHost(os.environ)
    if kind == "ssh":
        from wirecode.host.ssh import connect
        host, _ = await connect(target, os.environ)
    if kind == "sandbox":
        from wirecode.host.sandbox import sandboxed
        frozen = [work + "/.mcp.json"]
        host = await sandboxed(host, writable=[work], frozen=frozen, hidden=[], network=False)
        print(host._scratch, flush=True)
    process = await host.spawn(command, work, terminal="TERMINAL" in os.environ)
    if kind == "sudden":
        print(process.pid, flush=True)
        os.kill(os.getpid(), 9)
    await asyncio.sleep(100)

asyncio.run(main(*sys.argv[1:]))
"""


async def start_agent(kind, target, work, command, env):
    """Another program that runs `command` through a host, there to be killed."""
    argv = [sys.executable, "-c", AGENT, kind, target, str(work), command]
    return await asyncio.create_subprocess_exec(*argv, env=env, stdout=asyncio.subprocess.PIPE)


async def shell(host, command, cwd):
    process = await host.spawn(command, str(cwd))
    output = b""
    while chunk := await process.read():
        output += chunk
    return await process.wait(), output.decode(errors="replace")


def alive(work):
    with open(work / "alive") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def until(condition):
    async with asyncio.timeout(15):
        while not condition():
            await asyncio.sleep(0.01)
