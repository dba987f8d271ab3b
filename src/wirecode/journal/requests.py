"""Request bodies. Each follows from the state at its `step.begin`, live or years later."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec import Struct

from wirecode.core import compaction
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import apply
from wirecode.core.history import added_since
from wirecode.core.state import Branch, Setup, State
from wirecode.journal.files import load_blob
from wirecode.llm.encoder import Encoder
from wirecode.llm.messages import Body
from wirecode.llm.model import Model

KEPT_OPENINGS = 4
Openings = list[tuple[object, Encoder]]  # unused encoders, each with what it was made from


def digest(body: bytes) -> str:
    return f"{zlib.crc32(body):08x}"


class Bodies:
    """One agent's requests, with an encoder that lasts as long as the epoch."""

    def __init__(self, folder: str, openings: Openings | None = None) -> None:
        """Agents that share `openings` encode the same system prompt and tools once."""
        self._openings = [] if openings is None else openings
        self._load = partial(load_blob, folder)
        self._encoder: tuple[object, Encoder] | None = None
        self._encoded: Branch | None = None  # if the latest body was its history and nothing else

    def prepare(self, state: State) -> Callable[[], Body]:
        """Take the request from the state now; what is returned encodes it.

        A body lasts only until the next one is encoded.
        """
        setup = state.setup
        if setup.model is None:
            raise WirecodeError("LOG_DAMAGED", f"No model is logged before record {state.seq}.")
        basis = state.epoch, setup.lessons
        if self._encoder is None or self._encoder[0] != basis:
            self._encoder = basis, self._new_encoder(setup.model, setup)
            self._encoded = None
        encoder = self._encoder[1]
        earlier, self._encoded = self._encoded, None
        if state.turn and state.turn.compaction:
            return partial(encoder.body, *compaction.request(state), answer_only=True)
        if state.calls:  # a line of the log is damaged
            return partial(encoder.body, *compaction.request(state))
        encode: Callable[[], Body]
        if earlier and (added := added_since(earlier, state)):
            encode = partial(encoder.extended, added, state.window - state.tokens)
        else:
            encode = partial(encoder.body, *compaction.request(state))
        return partial(self._encode, encode, state.branch)

    def _new_encoder(self, model: Model, setup: Setup) -> Encoder:
        opening = model, setup.system, setup.tools, setup.cache_key
        source = opening, setup.lessons
        unused = next((each for made_from, each in self._openings if made_from == source), None)
        if unused is None:
            unused = Encoder(*opening, self._load, lessons=setup.lessons)
            self._openings.insert(0, (source, unused))
            del self._openings[KEPT_OPENINGS:]
        return unused.twin()

    def _encode(self, encode: Callable[[], Body], branch: Branch) -> Body:
        body = encode()
        self._encoded = branch
        return body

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
            request = Rebuilt(step, bytes(bodies.prepare(state)()))
    if request:
        yield request
