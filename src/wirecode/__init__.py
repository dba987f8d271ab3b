"""Wirecode, a terminal coding agent.

Public: the names in `__all__`, `wirecode.events`, `wirecode.extensions` and `wirecode.testing`.
The rest is internal.
"""

from importlib import import_module

__version__ = "0.2.0"
__all__ = ["Approval", "Harness", "Session", "WirecodeError", "__version__"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wirecode.core.errors import WirecodeError
    from wirecode.sdk.harness import Harness
    from wirecode.sdk.session import Approval, Session

# Loaded on first use, because every command imports this package.
_HOMES = {
    "Approval": "sdk.session",
    "Harness": "sdk.harness",
    "Session": "sdk.session",
    "WirecodeError": "core.errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wirecode' has no attribute {name!r}")
    return getattr(import_module(f"wirecode.{_HOMES[name]}"), name)
