"""A model that answers at once, and notes when each request came and each reply left.

`wirecode.testing` checks every request, which takes longer than the steps being measured.
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from wirecode.testing import Call, streams

Reply = str | Sequence[Call]


class Model(ThreadingHTTPServer):
    request_queue_size = 64
    delay = 0.0  # seconds before a reply begins
    pause = 0.0  # seconds between the words of a reply

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.ids = count()
        self.play([])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, script: Sequence[Reply] | Callable[[bytes], Reply]) -> None:
        """Start afresh, with these replies in order or with a function of the request's body."""
        replies = iter([] if callable(script) else script)
        self.script = script if callable(script) else lambda _: next(replies, "Out of replies.")
        self.asked: list[float] = []
        self.answered: list[float] = []
        self.last = b""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Model

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # a terminal UI is killed once it has asked
            super().handle()

    def do_POST(self) -> None:
        model = self.server
        body = model.last = self.rfile.read(int(self.headers["content-length"]))
        model.asked.append(time.monotonic())
        if model.delay:
            time.sleep(model.delay)
        reply = model.script(body)
        text, wanted = (reply, []) if isinstance(reply, str) else ("", reply)
        calls = [(f"call_{next(model.ids)}", c.name, json.dumps(c.arguments)) for c in wanted]
        finish = "tool_calls" if calls else "completed"
        tokens = 1000  # a true count would make codex compact, whatever window it is given
        answer = streams.WireReply("instant", "", text, "", calls, finish, tokens, 1)
        if self.path.endswith("/responses"):
            events = [event for event in streams.responses(answer) if event]
            lines = [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]
        else:
            lines = [f"data: {json.dumps(event)}" for event in streams.chat(answer) if event]
            lines.append("data: [DONE]")
        chunks = [b"%x\r\n%b\n\n\r\n" % (len(line) + 2, line.encode()) for line in lines]
        head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked"
        parts = [head + b"\r\n\r\n", *chunks, b"0\r\n\r\n"]
        response = b"".join(parts)
        model.answered.append(time.monotonic())
        if not model.pause:
            self.wfile.write(response)
            return
        for part in parts:
            self.wfile.write(part)
            time.sleep(model.pause)
