import asyncio
import hashlib
from pathlib import Path

import pytest

from wirecode.config.schema import Config
from wirecode.core.fold import apply
from wirecode.core.state import State, StateView
from wirecode.host.local import LocalHost
from wirecode.llm.messages import Media
from wirecode.tools.base import Context
from wirecode.tools.ports import Services
from wirecode.tools.table import load


class Caller:
    """Calls tools as the engine does, and keeps what they hand to the session."""

    def __init__(self, host, work, spool):
        self.live = []
        self.jobs = []
        self.blobs = {}
        self.detached = asyncio.Event()
        self.printed = asyncio.Event()
        self.state = State()
        self.state.setup.tools = (load("WaitFor").spec,)
        self.context = Context(
            call_id="call",
            cwd=str(work),
            host=host,
            bare_host=host,
            local=host,
            spool=str(spool),
            config=Config(),
            state=StateView(self.state),
            env={},
            progress=self.progress,
            hidden=lambda path: Path(path).name == ".env",
            redact=lambda text: text.replace("sk-very-secret", "[key]"),
            store=self.store,
            ask=None,
            background=self.background,
            detach=self.detached.wait,
            services=Services(
                agent="main",
                attended=True,
                delegate=None,
                profiles=(),
                tasks=None,
                skills={},
                assemble=None,
                before_writing=None,
            ),
        )

    async def __call__(self, name, **arguments):
        tool = load(name)
        args = tool.parse(arguments)
        self.action = await tool.resolve(args, self.context)
        self.output = await tool.run(args, self.context)
        for record in self.output.records:
            apply(self.state, record)
        return self.output.text

    def progress(self, text):
        self.live.append(text)
        self.printed.set()

    def background(self, job, description, timeout):
        self.jobs.append((job, description, timeout))
        return f"task-{len(self.jobs)}"

    async def store(self, data, mime):
        blob = hashlib.sha256(data).hexdigest()
        self.blobs[blob] = data
        return Media(mime=mime, blob=blob)


@pytest.fixture
async def call(env, work, tmp_path):
    host = LocalHost(env)
    caller = Caller(host, work.resolve(), tmp_path.resolve() / "spool")
    yield caller
    for job, _, _ in caller.jobs:
        await job.stop()
    await host.close()
