"""How a class says which of its methods serve the contract."""

from collections.abc import Callable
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
