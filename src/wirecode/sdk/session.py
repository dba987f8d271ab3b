"""`Session`: the contract's methods, plus events, handlers and the host program's tools."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, get_args

import msgspec

from wirecode.core import codec
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.events import (
    BufferCall,
    CaughtUp,
    ClientRequest,
    Notice,
    UserToolCall,
    event_types,
)
from wirecode.core.functions import is_async
from wirecode.core.items import AnyItem
from wirecode.core.views import Opened, Result
from wirecode.features import table
from wirecode.llm.messages import ToolSpec
from wirecode.rpc.channel import Channel
from wirecode.rpc.contract import SessionMethods


class Approval(msgspec.Struct, frozen=True):
    """An approval handler's answer, where True or False says too little."""

    approved: bool
    scope: r.Scope = "once"
    feedback: str = ""


Listener = Callable[[r.Event], object]
ItemListener = Callable[[AnyItem], object]
ApprovalHandler = Callable[[r.ApprovalAsked], bool | Approval | Awaitable[bool | Approval]]
QuestionHandler = Callable[[r.QuestionAsked], list[str] | Awaitable[list[str] | None] | None]


class _ItemLine(r.Event, tag="item"):
    """An `ItemUpdate`, so that only the kinds of item that are met have to be prepared."""

    item: msgspec.Raw


class _Kind(msgspec.Struct):
    kind: str


_ITEMS = {kind.__struct_config__.tag: kind for kind in get_args(AnyItem)}
_decode = codec.decoder([*event_types(), _ItemLine, *table.logic().record_types])


def _decode_item(text: msgspec.Raw) -> AnyItem:
    kind = msgspec.json.decode(text, type=_Kind).kind
    item: AnyItem = msgspec.json.decode(text, type=_ITEMS[kind])
    return item


class Session(SessionMethods):
    """Made by `Harness.create_session` and `Harness.resume_session`.

    Listeners get every record once and in order, and no handler outlasts what it was asked about.
    """

    def __init__(
        self,
        channel: Channel,
        opened: Opened,
        release: Callable[[], Awaitable[int]],
        on_approval: ApprovalHandler | None,
        on_question: QuestionHandler | None,
    ) -> None:
        self.id = opened.id
        self.notices = opened.notices  # warnings from opening it
        self.seq = 0  # of the last record that listeners were given
        self._channel = channel
        self._release = release
        self._opened_at = opened.seq
        self._on_approval = on_approval
        self._on_question = on_question
        self._on_item: ItemListener | None = None
        self._caught_up = False
        self._name = os.urandom(4).hex()  # among the session's clients
        self._listeners: list[Listener] = []
        self._tools: dict[str, Callable[..., object]] = {}
        self._editor: Callable[[BufferCall], Awaitable[str]] | None = None
        self._work: dict[str, tuple[str, asyncio.Task[None]]] = {}  # handlers, with their calls
        self._progress = asyncio.Event()
        self._following: asyncio.Task[None] | None = None
        self._closed = False

    def on_event(self, listener: Listener) -> Callable[[], None]:
        """Call `listener` with every agent's events, in order. Returns how to stop that."""
        if is_async(listener):
            raise WirecodeError("INVALID", "A listener must be a plain function, not async.")
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def idle(self) -> Result:
        """Wait until all work is done and listeners have seen it; say how the last turn ended."""
        result = await self._idle()
        await self._reach(result.seq)
        return result

    async def result(self, id: str) -> Result:
        """Wait for the prompt that was sent with this `id` and for all that it caused."""
        result = await self._result(id)
        await self._reach(result.seq)
        return result

    async def run(self, text: str) -> str:
        """Send a prompt, wait, and return its answer. Raises if it does not complete."""
        id = os.urandom(6).hex()
        await self.prompt(text, id=id)
        result = await self.result(id)
        if result.error:
            raise WirecodeError(result.error.code, result.error.message)
        if result.status != "completed":
            raise WirecodeError("CANCELLED", f"The turn was cancelled: {result.reason}.")
        return result.text

    async def register_tool(
        self,
        name: str,
        description: str,
        parameters: dict[str, Any],
        function: Callable[..., object],
        *,
        read_only: bool = False,
    ) -> None:
        """Offer `function`, plain or async, as a tool. `parameters` is a JSON Schema object."""
        spec = ToolSpec(name, description, parameters)
        await self._register_user_tool(self._name, spec, read_only)
        self._tools[name] = function

    async def share_buffers(self, editor: Callable[[BufferCall], Awaitable[str]]) -> None:
        """Internal. Have the file tools ask `editor` too, which raises for a file that it lacks."""
        self._editor = editor
        await self._share_buffers(self._name)

    async def call(self, method: str, **params: object) -> Any:
        """Internal. Call a method that a feature adds to the contract."""
        return msgspec.json.decode(await self._send(method, msgspec.json.encode(params)))

    async def recover(self) -> bool:
        """Go on with the turn and queue that a crash left; False if it left none."""
        recovering = await super().recover()
        await self._answer_pending()
        return recovering

    async def close(self) -> None:
        """Let go of the session. Its work is cancelled in this process, and goes on in a server."""
        if self._closed:
            return
        self._closed = True
        try:
            with suppress(WirecodeError):
                await self._reach(await self._release())
        finally:
            tasks = [task for _, task in self._work.values()] + [*filter(None, [self._following])]
            # A handler may close its own session.
            tasks = [task for task in tasks if task is not asyncio.current_task() and task.cancel()]
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _send(self, name: str, params: bytes) -> msgspec.Raw:
        return await self._channel.call(name, self.id, params, self._deliver)

    async def _follow(
        self, after: int, on_item: ItemListener | None, past_items: int, *, without: Sequence[str]
    ) -> None:
        async def follow() -> None:
            why = "The server has stopped."
            left_out: dict[str, Any] = dict.fromkeys(without, False)
            try:
                items = past_items if on_item else None
                await self._listen(self._name, self.seq, items, **left_out)
            except WirecodeError as error:
                why = error.message
            if not self._closed:
                self._tell(Notice(why, "DISCONNECTED"))

        self._on_item = on_item
        self.seq = min(after, self._opened_at)
        self._following = asyncio.create_task(follow())
        self._following.add_done_callback(lambda _: self._progress.set())
        await self._until(lambda: self._caught_up)
        await self._answer_pending()

    async def _reach(self, seq: int) -> None:
        await self._until(lambda: self.seq >= seq)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition() and self._following and not self._following.done():
            self._progress.clear()
            await self._progress.wait()

    def _deliver(self, lines: list[msgspec.Raw]) -> None:
        for line in lines:
            event: r.Event = _decode(line)
            self.seq = event.seq or self.seq
            match event:
                case _ItemLine(item) if self._on_item:
                    _notify(self._on_item, _decode_item(item), "an item")
                case CaughtUp(to):
                    self.seq = to
                    self._caught_up = True
                case ClientRequest():
                    self._react(event)
                case _:
                    self._tell(event)
                    if event.seq > self._opened_at:  # the past asks nothing
                        self._react(event)
        self._progress.set()

    def _tell(self, event: r.Event) -> None:
        for listener in list(self._listeners):
            _notify(listener, event, event.type)

    async def _answer_pending(self) -> None:
        if self._on_approval or self._on_question:
            for ask in (await self.status()).asks:
                self._react(ask)

    def _react(self, event: r.Event) -> None:
        match event:
            case r.ApprovalAsked() if self._on_approval:
                self._begin(event, lambda: self._decide(event))
            case r.QuestionAsked() if self._on_question:
                self._begin(event, lambda: self._respond(event))
            case UserToolCall() | BufferCall():
                self._begin(event, lambda: self._run(event))
            case r.ApprovalAnswered(id) | r.QuestionAnswered(id) if id in self._work:
                self._work[id][1].cancel()
            case r.LoopEvent(r.CallResult(id)):
                for call, task in self._work.values():
                    if call == f"{event.agent}/{id}":
                        task.cancel()

    def _begin(
        self,
        event: r.ApprovalAsked | r.QuestionAsked | ClientRequest,
        work: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        async def guarded() -> None:
            with suppress(WirecodeError):  # the session has closed
                await work()

        if event.id not in self._work:
            task = asyncio.create_task(guarded())
            self._work[event.id] = f"{event.agent}/{getattr(event, 'call_id', '')}", task
            task.add_done_callback(lambda _: self._work.pop(event.id))

    async def _decide(self, asked: r.ApprovalAsked) -> None:
        try:
            answer = await _called(self._on_approval, asked)
            answer = answer if isinstance(answer, Approval) else Approval(answer is True)
            # Our own answer ends this task, which must not take the call back.
            if answer.approved:
                await asyncio.shield(self.approve(asked.id, answer.scope))
            else:
                await asyncio.shield(self.reject(asked.id, answer.feedback))
        except Exception:
            _log_exception("The approval handler raised, or gave a wrong answer")
            await self.reject(asked.id, "(nothing: the program that approves calls failed)")

    async def _respond(self, asked: r.QuestionAsked) -> None:
        try:
            await self.answer(asked.id, await _called(self._on_question, asked))
        except Exception:
            _log_exception("The question handler raised, or gave wrong answers")
            await self.answer(asked.id, None)

    async def _run(self, request: UserToolCall | BufferCall) -> None:
        try:
            if isinstance(request, BufferCall):
                value = await _called(self._editor, request)
            else:
                # In a thread, so that a plain function cannot hold up the engine.
                function = self._tools[request.name]
                value = await asyncio.to_thread(function, **json.loads(request.arguments))
                value = await _settled(value)
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            await self._finish_request(self._name, request.id, text)
        except Exception as error:
            text = f"{type(error).__name__}: {error}"
            await self._finish_request(self._name, request.id, text, failed=True)


def _notify(listener: Callable[[Any], object], value: object, name: str) -> None:
    try:
        listener(value)
    except Exception:
        _log_exception("A listener raised on %s", name)


def _log_exception(text: str, *values: object) -> None:
    import logging

    logging.getLogger("wirecode").exception(text, *values, stacklevel=2)


async def _called(handler: Callable[[Any], Any] | None, argument: object) -> Any:
    assert handler
    return await _settled(handler(argument))


async def _settled(value: Any) -> Any:
    import inspect

    return await value if inspect.isawaitable(value) else value
