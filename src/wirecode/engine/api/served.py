"""How a class says which of its methods serve the contract."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from wirecode.engine.feature import Handler

F = TypeVar("F", bound=Callable[..., Any])


def served(method: F) -> F:
    """Serve the contract's method of the same name with this one."""
    method.is_served = True  # type: ignore[attr-defined]
    return method


def handlers_of(*parts: object) -> dict[str, Handler]:
    return {
        name: getattr(part, name)
        for part in parts
        for name, member in vars(type(part)).items()
        if getattr(member, "is_served", False)
    }


class Handlers:
    """By method. Each source is asked at most once, for a method that the earlier ones lack."""

    def __init__(self, *sources: Callable[[], Mapping[str, Handler]]) -> None:
        self._unasked = list(sources)
        self._known: dict[str, Handler] = {}

    def get(self, method: str) -> Handler | None:
        while method not in self._known and self._unasked:
            self._known = {**self._unasked[0](), **self._known}
            del self._unasked[0]
        return self._known.get(method)
