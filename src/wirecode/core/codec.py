"""Events as lines of JSON. A record of a type that the reader does not know passes through."""

from collections.abc import Callable, Iterable
from typing import Any, Union

import msgspec

from wirecode.core.records import MAIN, Event, Unknown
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
    decode_known = msgspec.json.Decoder(Union[tuple(known.values())]).decode  # noqa: UP007

    def decode(line: bytes | msgspec.Raw) -> Any:
        try:
            return decode_known(line)
        except msgspec.ValidationError:
            fields = msgspec.json.decode(line)
            stamp = msgspec.convert(fields, _Stamp)
            if stamp.type in known:
                raise
            return Unknown(fields, seq=stamp.seq, time=stamp.time, agent=stamp.agent)

    return decode


def encode(event: Event) -> bytes:
    return to_json(event.fields if isinstance(event, Unknown) else event)
