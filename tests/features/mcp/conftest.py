import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn

from wirecode.config.schema import Mcp
from wirecode.features.mcp.hub import Hub
from wirecode.features.mcp.settings import McpServer
from wirecode.host.local import LocalHost
from wirecode.llm.messages import Media
from wirecode.tools.base import ToolError


@pytest.fixture
def home(tmp_path):
    return str(tmp_path / "wirecode")


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.01)

    return wait


class Plain:
    """An entry for plain_server.py, and what that server has seen."""

    def __init__(self, path, settings, entry):
        path.write_text(json.dumps(settings))
        self.log, self.hold = Path(f"{path}.log"), Path(f"{path}.hold")
        self.log.touch()
        script = str(Path(__file__).with_name("plain_server.py"))
        self.server = McpServer(command=sys.executable, args=("-S", script, str(path)), **entry)

    def seen(self, method):
        entries = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [entry for entry in entries if entry["method"] == method]

    def running(self):
        pids = ",".join(str(entry["pid"]) for entry in self.seen("start"))
        found = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
        return [state for state in found.stdout.split() if not state.startswith("Z")]


@pytest.fixture
def plain(tmp_path):
    def make(settings=None, **entry):
        number = len(list(tmp_path.glob("plain*.json")))
        return Plain(tmp_path / f"plain{number}.json", settings or {}, entry)

    return make


class Session:
    """A hub, with the part of the engine and of the user that it talks to."""

    def __init__(self, servers, home, work, env, user_env):
        self.notices, self.changes, self.progress, self.images = [], [], [], []
        self.questions, self.answers = [], []
        self.hub = Hub(
            servers,
            home=home,
            cwd=str(work),
            env=env | user_env,
            child_env=env,
            config=Mcp(),
            changed=lambda: self.changes.append(self.names()),
            notice=self.notices.append,
        )
        self.context = SimpleNamespace(
            local=LocalHost(env),
            spool=f"{home}/spool",
            progress=self.progress.append,
            redact=lambda text: text.replace("sk-model-key", "[key]"),
            store=self.store,
            ask=self.ask,
        )

    async def store(self, data, mime):
        if not data.startswith(b"\x89PNG"):
            raise ToolError("not an image")
        self.images.append(data)
        return Media(mime, "hash")

    async def ask(self, questions):
        self.questions.append(questions)
        return self.answers.pop(0)

    def names(self):
        return [tool.spec.name for tool in self.hub.tools()]

    def tool(self, name):
        return next(tool for tool in self.hub.tools() if tool.spec.name == name)

    async def call(self, name, /, **arguments):
        tool = self.tool(name)
        return await tool.run(tool.parse(arguments), self.context)

    @property
    def status(self):
        return self.hub.statuses()[0]


@pytest.fixture
async def connect(home, work, env):
    sessions = []

    async def start(*, wait=True, user_env=None, **servers):
        session = Session(servers, home, work, env, user_env or {})
        sessions.append(session)
        session.hub.start()
        if wait:
            await session.hub.settled()
        return session

    yield start
    await asyncio.gather(*(session.hub.close() for session in sessions))


@pytest.fixture
async def serve():
    """Serves an ASGI application on a free local port, and returns its address."""
    running = []

    async def start(app, **options):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", **options))
        server.config.timeout_graceful_shutdown = 0.05
        running.append((server, asyncio.create_task(server.serve([listener]))))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server, task in running:
        task.cancel()
        await asyncio.wait([task])
        await server.shutdown()
