"""The scripted model's HTTP server."""

import contextlib
import itertools
import json
import socket
import threading
from collections import deque
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import msgspec

from wirecode.testing import streams, strict
from wirecode.testing.script import Call, Fail, Held, Json, Reply, Request, Scripted

_PROTOCOLS = {
    "/chat/completions": (strict.chat, streams.chat),
    "/responses": (strict.responses, streams.responses),
    "/messages": (strict.anthropic, streams.anthropic),
    ":streamRawPredict": (strict.anthropic, streams.anthropic),
    ":streamGenerateContent": (strict.google, streams.google),
}


class ScriptedModel:
    """Answers each request with the next reply in its queue, or else asks `script`."""

    def __init__(self, *replies: Scripted) -> None:
        self.script: Callable[[Request], Scripted | Held] | None = None
        self.window = 0  # in tokens of four bytes; 0 is no limit
        self.requests: list[Request] = []
        self.routes: dict[str, Json | Fail] = {}  # answers on other paths, such as "/api/ps"
        self.lookups: list[Request] = []  # what was asked on other paths
        self.uploads: list[Request] = []  # of videos, as Kimi takes them
        self.refused: list[str] = []  # why each invalid request got its 400
        self._queue: deque[Scripted | Held] = deque(replies)
        self._ids = itertools.count(1)
        self._lock = threading.Lock()

    def add(self, *replies: Scripted) -> None:
        self._queue.extend(replies)

    def hold(self, reply: Scripted = "") -> Held:
        self._queue.append(held := Held(reply))
        return held

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def _next(self, request: Request) -> Scripted | Held:
        tokens = len(request.body) // 4
        if 0 < self.window < len(request.body) / 4:
            limit = f"This model's maximum context length is {self.window} tokens."
            return Fail(400, f"{limit} However, your messages resulted in {tokens} tokens.")
        with self._lock:
            if self._queue:
                return self._queue.popleft()
        if self.script is None:
            return Fail(400, "The script ran out of replies.")
        try:
            return self.script(request)
        except Exception as error:
            return Fail(400, f"The script raised {error!r}")

    def _answer(self, reply: Reply, request: Request, name: str, signed: str) -> streams.WireReply:
        calls = [
            (
                f"call_{next(self._ids)}" if call.id is None else call.id,
                call.name,
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
            )
            for call in reply.calls
        ]
        written = len(reply.text + reply.thinking) + sum(len(call[2]) for call in calls)
        usage = {"input": len(request.body) // 4, "output": written // 4 + 1}
        usage |= msgspec.to_builtins(reply.usage or {})
        finish = reply.finish or ("tool_calls" if calls else "completed")
        return streams.WireReply(
            model=name,
            signature=signed,
            text=reply.text,
            thinking=reply.thinking,
            calls=calls,
            finish=finish,
            **usage,
        )


class _Server(ThreadingHTTPServer):
    """Keeps its open connections, so that stopping can end them."""

    request_queue_size = 256

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.stopped = threading.Event()
        self.connections: set[socket.socket] = set()

    def server_bind(self) -> None:
        # The base class also looks up its own host name, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def stop(self) -> None:
        self.stopped.set()
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with contextlib.suppress(OSError):  # a client that cancels just hangs up
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        model = self.server.model
        path = self.path.partition("?")[0]
        size = int(self.headers.get("content-length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, self.rfile.read(size))
        if len(request.body) < size:
            return None
        if path.endswith("/files"):
            model.uploads.append(request)
            return self._send(200, {"id": f"file_{len(model.uploads)}"})
        route = next((route for route in _PROTOCOLS if path.endswith(route)), None)
        if route is None:
            model.lookups.append(request)
            answer = model.routes.get(self.path, Fail(404, f"No such route: {path}"))
            return self._fail(answer) if isinstance(answer, Fail) else self._send(200, answer)
        check, spell = _PROTOCOLS[route]
        try:
            request.json = msgspec.json.decode(request.body)
            name = request.json.get("model") or path.removesuffix(route).rpartition("/")[2]
            reading = strict.Reading(request, strict.signature(route, name))
            check(request.json, reading)
            reading.settled()
        except (strict.InvalidRequest, LookupError, TypeError, AttributeError, ValueError) as error:
            model.refused.append(why := f"{type(error).__name__}: {error}")
            return self._fail(Fail(400, why))
        finally:
            model.requests.append(request)

        reply = model._next(request)
        held = reply if isinstance(reply, Held) else None
        reply = reply.reply if isinstance(reply, Held) else reply
        if isinstance(reply, Fail):
            self._wait(held)
            return self._fail(reply)
        if isinstance(reply, str):
            reply = Reply(reply)
        elif not isinstance(reply, Reply):
            reply = Reply(calls=[reply] if isinstance(reply, Call) else reply)
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in spell(model._answer(reply, request, name, signed=reading.signed)):
            if event is None:
                self._wait(held)
                continue
            label = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(_chunk(f"{label}data: {json.dumps(event)}\n\n"))
            if reply.delay:
                self.server.stopped.wait(reply.delay)
        self.wfile.write(
            (_chunk("data: [DONE]\n\n") if spell is streams.chat else b"") + _chunk("")
        )
        return None

    do_GET = do_POST

    def _wait(self, held: Held | None) -> None:
        if held:
            held.reached.set()
            while not (held.released.wait(0.05) or self.server.stopped.is_set()):
                pass

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _fail(self, fail: Fail) -> None:
        error = {"code": fail.status, "message": fail.message}
        self._send(fail.status, {"type": "error", "error": error}, fail.headers)

    def _send(self, status: int, answer: Json, extra: dict[str, str] | None = None) -> None:
        body = json.dumps(answer).encode()
        headers = {"content-type": "application/json", "content-length": str(len(body))}
        self._head(status, headers | (extra or {}))
        self.wfile.write(body)


def _chunk(text: str) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data := text.encode()), data)
