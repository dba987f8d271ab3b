import asyncio
import json

import pytest

from wirecode.llm.client import ModelClient
from wirecode.llm.encoder import Encoder
from wirecode.llm.messages import Message, Text
from wirecode.llm.model import Access, Model


class Wire:
    """A server that answers each request with the next list of raw steps.

    A step is bytes to write, a number of seconds to wait, or None to hang up.
    """

    def __init__(self):
        self.answers = []
        self.requests = []
        self.tasks = []
        self.sockets = []

    async def start(self, tls=None):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1", 0, ssl=tls)
        self.port = self.server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        return self

    def whole(self, body, status=200, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {**(headers or {}), "content-length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.answers.append([f"HTTP/1.1 {status} X\r\n{head}\r\n".encode() + body])

    async def serve(self, reader, writer):
        self.tasks.append(asyncio.current_task())
        self.sockets.append(writer.get_extra_info("socket"))
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                size = int(
                    (head.lower() + "content-length: 0").split("content-length: ")[1].split()[0]
                )
                self.requests.append((head, await reader.readexactly(size)))
                for step in self.answers.pop(0):
                    if step is None:
                        return
                    if isinstance(step, bytes):
                        writer.write(step)
                    else:
                        await asyncio.sleep(step)
        except (asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    async def stop(self):
        self.server.close()
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks)


@pytest.fixture
async def start_wire():
    started = []

    async def start(tls=None):
        started.append(await Wire().start(tls))
        return started[-1]

    yield start
    for each in started:
        await each.stop()


@pytest.fixture
async def wire(start_wire):
    return await start_wire()


@pytest.fixture
def printed_keys():
    """What `api_key_command` prints, run by run."""
    return []


@pytest.fixture
async def client(env, printed_keys):
    async def run_command(command):
        await asyncio.sleep(0.01)
        return printed_keys.pop(0)

    client = ModelClient(env, run_command)
    yield client
    await client.close()


@pytest.fixture
def ask(client):
    async def ask(url, type="openai", deltas=None, options=None, **access):
        model = Model("m", type, "m", url, 100_000, options=options or {})
        body = Encoder(model, "", [], "", bytes).body([Message("user", (Text("hi"),))], 0, 9000)
        deltas = [] if deltas is None else deltas
        access = Access(**{"api_key": "test-key", **access})
        return await client.generate(model, access, body, lambda *delta: deltas.append(delta))

    return ask
