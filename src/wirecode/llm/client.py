"""One attempt at one request to a model. Whether to try again is the caller's decision."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Literal, TypeVar

from wirecode.llm import protocol
from wirecode.llm.content import Content
from wirecode.llm.credentials import Credential, Credentials, LookUp
from wirecode.llm.errors import ProviderError
from wirecode.llm.http import Http
from wirecode.llm.messages import Body, Reply, Usage
from wirecode.llm.model import Access, Model
from wirecode.llm.routes import host_of, is_loopback
from wirecode.llm.stream import Delta

# Reasoning can be silent for minutes, and a local model may first have to load.
FIRST_BYTE_TIMEOUT_S = 180
REASONING_TIMEOUT_S = 600  # for the first byte, once the headers show that the request was taken
IDLE_TIMEOUT_S = 300
LOCAL_TIMEOUT_S = 900
# How long to wait, after a reply's last event, for the end that lets us reuse the connection.
_LINGER_S = 0.25
# Passing each word on by itself costs more than all the rest of showing a reply. So text that has
# trickled for a while is gathered, which delays a reply's end by a twentieth of its time at most.
GATHER_AFTER_S = 1.0
GATHER_S = 0.05
TRICKLE_BYTES = 16_384  # in one read; more is a flood, which gathers by itself

OnDelta = Callable[[Literal["text", "think", "call"], str], None]
T = TypeVar("T")


class _KeyExpired(ProviderError):
    """The credential was refused, and the next attempt will fetch a new one."""


class _Pacing:
    """Says after each read whether the next can wait: only after words, and not within a call."""

    def __init__(self) -> None:
        self.gathers = False
        self._began: float | None = None  # when the first words came

    def hear(self, deltas: list[Delta], size: int) -> None:
        self.gathers = False
        if deltas and size < TRICKLE_BYTES and all(kind != "call" for kind, _ in deltas):
            now = asyncio.get_running_loop().time()
            self._began = self._began or now
            self.gathers = now - self._began >= GATHER_AFTER_S


async def _gather(transport: asyncio.Transport) -> None:
    """Let words collect, and where possible in the kernel, so that none of them wakes us."""
    # TLS would go on reading while paused, and drop what it holds if the connection is reset.
    if transport.get_extra_info("sslcontext"):
        await asyncio.sleep(GATHER_S)
        return
    transport.pause_reading()
    try:
        await asyncio.sleep(GATHER_S)
    finally:
        transport.resume_reading()


class ModelClient:
    """Owns the connections and credentials. One call of `generate` is at most one request."""

    def __init__(
        self,
        env: Mapping[str, str],
        run_command: Callable[[str], Awaitable[str]],
        look_up: LookUp | None = None,
        hide: Callable[[list[str]], None] = lambda secrets: None,
    ) -> None:
        self._hide = hide  # is told of each credential that was used
        self._http = Http(env)
        self._credentials = Credentials(env, run_command, look_up)

    async def generate(
        self,
        model: Model,
        access: Access,
        body: Body,
        on_delta: OnDelta,
        on_usage: Callable[[Usage], None] = lambda usage: None,
        on_progress: Callable[[], None] = lambda: None,
        answer_within_s: float | None = None,
        on_bytes: Callable[[bytes], None] | None = None,
    ) -> Reply:
        """Stream one reply, or raise ProviderError. A cancel hands `on_usage` what was counted.

        `answer_within_s` shortens the default wait for the response's headers.
        """
        adapter = protocol.adapter_for(model)

        async def attempt(credential: Credential) -> Reply:
            stream = adapter.Stream(model.options)
            content = Content(model.constrained)
            pacing = _Pacing()

            def receive(data: bytes) -> bool:
                if on_bytes:
                    on_bytes(data)
                before = stream.events
                deltas = stream.feed(data)
                pacing.hear(deltas, len(data))
                if stream.events > before:
                    on_progress()
                for kind, text in content.feed(deltas):
                    on_delta(kind, text)
                return stream.ended

            url, headers = adapter.endpoint(model, credential.key)
            headers |= {"content-type": "application/json", "accept": "text/event-stream"}
            headers |= await credential.headers_for(model, url, body)
            try:
                await self._send(
                    url,
                    headers,
                    access,
                    body=body,
                    receive=receive,
                    answer_within_s=answer_within_s,
                    pacing=pacing,
                )
                receive(b"\n\n")  # the last event may lack its blank line
                reply, held_back = content.finish(stream.reply())
            except ProviderError as error:
                error.usage = stream.usage
                raise
            except asyncio.CancelledError:
                if stream.usage:
                    on_usage(stream.usage)
                raise
            for kind, text in held_back:
                on_delta(kind, text)
            return reply

        return await self._signed_in(model, access, attempt)

    def connect_ahead(self, model: Model, requests: int = 1) -> None:
        with suppress(ProviderError):  # the request will say what is wrong
            url, _ = protocol.adapter_for(model).endpoint(model, "")
            self._http.connect_ahead(url, requests)

    async def fetch(self, model: Model, access: Access, url: str, body: Body | None) -> bytes:
        """Ask `model`'s server something else: a POST of JSON, or a GET without `body`."""

        async def attempt(credential: Credential) -> bytes:
            _, headers = protocol.adapter_for(model).endpoint(model, credential.key)
            headers |= {"content-type": "application/json"} | credential.headers
            answer = bytearray()
            await self._send(url, headers, access, body=body, receive=answer.extend)
            return bytes(answer)

        return await self._renewing(model, access, attempt)

    async def upload_video(self, model: Model, access: Access, data: bytes, mime: str) -> str:
        """Store a video with Kimi and return its `Media.url`. Others take video inline: ""."""
        if not model.uploads_video:
            return ""
        boundary = os.urandom(16).hex()
        form = mime.partition("/")[2]
        suffix = {"quicktime": "mov", "x-matroska": "mkv", "x-msvideo": "avi"}.get(form, form)
        field = f"--{boundary}\r\nContent-Disposition: form-data; name="
        before = (
            f'{field}"purpose"\r\n\r\nvideo\r\n'
            f'{field}"file"; filename="video.{suffix}"\r\nContent-Type: {mime}\r\n\r\n'
        )
        body = b"".join([before.encode(), data, f"\r\n--{boundary}--\r\n".encode()])

        async def attempt(credential: Credential) -> str:
            headers = {"content-type": f"multipart/form-data; boundary={boundary}"}
            headers |= protocol.bearer(credential.key)
            url = protocol.url(model.base_url, "/files")
            answer = bytearray()
            try:
                await self._send(url, headers, access, body=body, receive=answer.extend)
                return f"ms://{json.loads(answer)['id']}"
            except ProviderError as error:
                error.args = (f"The video could not be uploaded: {error}",)
                raise
            except (ValueError, KeyError, TypeError):
                raise ProviderError("invalid", "The upload's answer has no file id") from None

        return await self._renewing(model, access, attempt)

    async def close(self) -> None:
        await self._http.stop_connecting()
        self._http.close()
        await asyncio.sleep(0)  # sockets close on the loop's next pass

    async def _renewing(
        self, model: Model, access: Access, attempt: Callable[[Credential], Awaitable[T]]
    ) -> T:
        """For what is no step of a turn, and so has nobody else to try it again."""
        try:
            return await self._signed_in(model, access, attempt)
        except _KeyExpired:
            return await self._signed_in(model, access, attempt)

    async def _signed_in(
        self, model: Model, access: Access, attempt: Callable[[Credential], Awaitable[T]]
    ) -> T:
        """Run `attempt` once. A refusal is transient if the next credential may do better."""
        secrets = [access.api_key, *access.headers.values()]
        try:
            credential = await self._credentials.get(model, access)
            try:
                result = await attempt(credential)
            except ProviderError as error:
                secrets += credential.secrets
                # Without a status the error came mid-stream, so the key had been accepted.
                refused = error.kind == "auth" and error.status
                if refused and self._credentials.discard(model, access, credential):
                    raise _KeyExpired(
                        "transient", str(error), status=error.status, retry_after=0
                    ) from None
                raise
            finally:
                self._hide(credential.secrets)
            credential.on_trial = False
            return result
        except ProviderError as error:
            from wirecode.llm.failures import redact

            redact(error, secrets)
            raise

    async def _send(
        self,
        url: str,
        headers: dict[str, str],
        access: Access,
        body: Body | None,
        receive: Callable[[bytes], bool | None],
        answer_within_s: float | None = None,
        pacing: _Pacing | None = None,
    ) -> None:
        """Hand `receive` each network read of a good response; it says when it has had enough."""
        host = host_of(url)
        local = LOCAL_TIMEOUT_S if is_loopback(host) else 0
        wait = access.first_byte_timeout_s or answer_within_s or local or FIRST_BYTE_TIMEOUT_S
        idle = access.idle_timeout_s or local or IDLE_TIMEOUT_S
        own = {name.lower(): value for name, value in access.headers.items()}
        headers = {"user-agent": "wirecode", **headers, **own}
        now = asyncio.get_running_loop().time
        setting = "first_byte_timeout_s"
        enough = False
        complaint = b""
        try:
            async with (
                asyncio.timeout(wait) as deadline,
                self._http.post(url, headers, body) as response,
            ):
                if response.status < 300 and not access.first_byte_timeout_s:
                    wait = local or REASONING_TIMEOUT_S
                    if not response.complete:
                        deadline.reschedule(now() + wait)
                while len(complaint) < 65_536 and (data := await response.read()):
                    if response.status >= 300:
                        complaint += data
                    elif not enough:
                        enough = bool(receive(data))
                        wait = _LINGER_S if enough else idle
                        setting = "idle_timeout_s"
                        if not response.complete:
                            deadline.reschedule(now() + wait)
                        if pacing and pacing.gathers and not (enough or response.complete):
                            await _gather(response.transport)
        except TimeoutError:
            if not (enough or complaint):
                message = f"{host} sent nothing for {wait:g} s ({setting})"
                raise ProviderError("transient", message) from None
        except (OSError, UnicodeError) as error:
            if not (enough or complaint):
                refused = isinstance(error, ConnectionRefusedError)
                reason = "connection refused; is the server running?" if refused else error
                where = url.split("/")[2].rpartition("@")[2]
                message = f"The request to {where} failed: {reason}"
                raise ProviderError("transient", message) from None
        if response.status >= 300:
            from wirecode.llm.failures import classify

            raise classify(response.status, response.headers, complaint.decode(errors="replace"))
