"""Request bodies. Each follows from the state at its `step.begin`, live or years later."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec import Struct

from wirecode.core import compaction
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import apply
from wirecode.core.state import State
from wirecode.journal.files import load_blob
from wirecode.llm.encoder import Encoder


def digest(body: bytes) -> str:
    return f"{zlib.crc32(body):08x}"


class Bodies:
    """One agent's requests, with an encoder that lasts as long as the epoch."""

    def __init__(self, folder: str) -> None:
        self._load = partial(load_blob, folder)
        self._encoder: tuple[object, Encoder] | None = None

    def prepare(self, state: State) -> Callable[[], bytes]:
        """Take the request from the state now; what is returned encodes it."""
        setup = state.setup
        if setup.model is None:
            raise WirecodeError("LOG_DAMAGED", f"No model is logged before record {state.seq}.")
        basis = state.epoch, setup.lessons
        if self._encoder is None or self._encoder[0] != basis:
            opening = setup.model, setup.system, setup.tools, setup.cache_key
            self._encoder = basis, Encoder(*opening, self._load, lessons=setup.lessons)
        encoder = self._encoder[1]
        messages, stale, room = compaction.request(state)
        if state.turn and state.turn.compaction:
            return partial(encoder.body, messages, stale, room, answer_only=True)
        return partial(encoder.body, messages, stale, room)

    @property
    def latest_digest(self) -> str:
        """The `digest` of the body that was built last, without reading all of it again."""
        assert self._encoder
        return f"{self._encoder[1].crc:08x}"


class Rebuilt(Struct):
    step: int  # from 1; a retry or a request for a summary is a step too
    body: bytes
    logged: str = ""  # the digest of what was sent; a request that failed may have none

    @property
    def differs(self) -> bool:
        return self.logged not in ("", digest(self.body))


def rebuild(folder: str, records: Iterable[r.Record], first: int = 1) -> Iterator[Rebuilt]:
    """The requests in one agent's records, from step `first` on."""
    state = State()
    bodies = Bodies(folder)
    step = 0
    request = None
    for record in records:
        apply(state, record)
        if isinstance(record, r.UsageRecord) and request and not record.aside:
            request.logged = record.digest
        elif isinstance(record, r.StepBegin) and (step := step + 1) >= first:
            if request:
                yield request
            request = Rebuilt(step, bodies.prepare(state)())
    if request:
        yield request
