"""Events as lines of JSON. A record of a type that the reader does not know passes through."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any

import msgspec

from wirecode.core.records import MAIN, Deliver, Event, StepBegin, Unknown
from wirecode.core.text import to_json


class _Stamp(msgspec.Struct):
    """What every event has, whatever its type."""

    type: str
    seq: int = 0
    time: int = 0
    agent: str = MAIN


def decoder(types: Iterable[type[Event]]) -> Callable[[bytes | msgspec.Raw], Any]:
    """Decodes these types, and any other as `Unknown`. Raises ValueError for a damaged line."""
    known = {kind.__struct_config__.tag: kind for kind in types}
    # Preparing a type is slow, and a session has few of them, so each is added when it is met.
    met: set[type[Event]] = {StepBegin, Deliver}  # a lone type would not need its tag
    decode_met = _decoder_of(met)

    def decode(line: bytes | msgspec.Raw) -> Any:
        nonlocal met, decode_met
        try:
            return decode_met(line)
        except msgspec.ValidationError:
            fields = msgspec.json.decode(line)
            stamp = msgspec.convert(fields, _Stamp)
            if kind := known.get(stamp.type):
                met = met | {kind}
                decode_met = _decoder_of(met)
                return msgspec.json.decode(line, type=kind)
            return Unknown(fields, seq=stamp.seq, time=stamp.time, agent=stamp.agent)

    return decode


def _decoder_of(types: Iterable[type[Event]]) -> Callable[[bytes | msgspec.Raw], Any]:
    return msgspec.json.Decoder(reduce(or_, types)).decode


def encode(event: Event) -> bytes:
    return to_json(event.fields if isinstance(event, Unknown) else event)
