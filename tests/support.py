"""Small things that tests of several packages share."""

import asyncio
import subprocess
import sys
import time
from pathlib import Path

from wirecode.core.fold import replay
from wirecode.features import table
from wirecode.journal import reader
from wirecode.testing import Call

COMMAND = str(Path(sys.executable).with_name("wirecode"))
KEY = "sk-scripted-0123456789"
REPORT = "This report is long enough that nobody asks for more. " * 5


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


async def until(condition, seconds=30):
    """Wait for something to become true, and return it."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def session_folder(home):
    """The only session's folder."""
    (folder,) = Path(home).glob("sessions/*/*")
    return folder


def logged(home, kind=object):
    """The only session's records, of every agent."""
    records = map(table.logic().recognise, reader.merged(str(session_folder(home))))
    return [record for record in records if isinstance(record, kind)]


def unlike_replay(log):
    """The agents of a session whose live state is not what replaying their log gives."""
    return [
        agent
        for agent, state in log.loaded.items()
        if replay(reader.Log(log.folder, agent), log.features) != state
    ]


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return bool(state.stdout.strip()) and not state.stdout.strip().startswith("Z")


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder)}
    done = subprocess.run(
        ["git", *identity, *args], cwd=folder, env=env, check=True, capture_output=True, text=True
    )
    return done.stdout
