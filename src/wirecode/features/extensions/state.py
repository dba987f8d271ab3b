"""`wirecode.state`: one extension's values, read from the session's state and set by records."""

import copy
import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from wirecode.core import records as r
from wirecode.core.text import clean
from wirecode.engine.feature import SessionPorts
from wirecode.features.extensions.logic import DELETE, SET, STATES

LARGEST_VALUE = 1 << 20  # characters of JSON


class LoggedState(MutableMapping[str, Any]):
    """Keeps no value itself, so what is read is always what a replay of the log would give."""

    def __init__(self, name: str, on_loop: Callable[[Callable[[], object]], None]) -> None:
        self._name = name
        self._on_loop = on_loop
        self._opened: SessionPorts | None = None

    def open(self, session: SessionPorts) -> None:
        self._opened = session

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._values()[key])

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"a key of the state must be a string, not {key!r}")
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        if len(text) > LARGEST_VALUE:
            raise ValueError(f"the value for {key!r} is larger than the limit of 1 MiB")
        value = json.loads(clean(self._session.workspace.redact(text)))
        if key not in self or json.dumps(self._values()[key]) != json.dumps(value):
            self._log(SET, {"key": clean(key), "value": value})

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._log(DELETE, {"key": key})

    def __contains__(self, key: object) -> bool:
        return key in self._values()

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    @property
    def _session(self) -> SessionPorts:
        if self._opened is None:
            raise RuntimeError("wirecode.state is not there until setup has returned")
        return self._opened

    def _values(self) -> Mapping[str, object]:
        return STATES.of(self._session.main).get(self._name, {})

    def _log(self, kind: str, data: dict[str, Any]) -> None:
        record = r.Extension(kind, {"extension": self._name} | data)
        self._on_loop(lambda: self._session.append(r.MAIN, record))
