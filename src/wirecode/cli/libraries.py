"""Imports the libraries that every command needs, without what they import and seldom use.

asyncio alone brings in OpenSSL, `inspect`, `logging` and `subprocess`. While the libraries load,
each such module has a stand-in, which imports the real one when it is first asked for something.
Only these libraries hold a stand-in, as `msgspec.toml` is one. Any later import of the module's
full name gets the real one.

On a Python that uses one of the modules earlier, it is loaded earlier, and nothing else changes.
"""

import _datetime  # type: ignore[import-not-found]
import os
import sys
import typing
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any

from wirecode.core.functions import is_async


class _StandIn(ModuleType):
    def __getattr__(self, attribute: str) -> object:
        name = self.__name__
        if attribute == "__path__":  # every `from` import asks for it
            raise AttributeError(attribute)
        if attribute in DEFERRED[name] and not _is_loaded(name):
            return DEFERRED[name][attribute]
        if sys.modules.get(name) is self:
            del sys.modules[name]
        return getattr(import_module(name), attribute)


class _Logger:
    """Stands in for a logger that a library makes as it loads."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        if attribute == "debug" and not _is_loaded("logging"):  # so nobody can be listening
            return lambda *args, **kwargs: None
        return getattr(import_module("logging").getLogger(self._name), attribute)


def _extract_stack(f: FrameType | None = None, limit: int | None = None) -> object:
    return import_module("traceback").extract_stack(f or sys._getframe(1), limit)


def _when_called(module: str, *functions: str) -> dict[str, object]:
    """For functions that a library imports by name."""

    def call(function: str, /, *args: object, **kwargs: object) -> object:
        return getattr(import_module(module), function)(*args, **kwargs)

    return {function: partial(call, function) for function in functions}


# Each module, with the answers that hold for as long as it has not been loaded.
DEFERRED: dict[str, dict[str, object]] = {
    "array": {},
    "asyncio.sslproto": {},
    "asyncio.staggered": {},
    "datetime": vars(_datetime),  # it defines each class in Python, and then takes it from there
    "gettext": {"gettext": str, "ngettext": lambda one, many, n: one if n == 1 else many},
    "inspect": {"iscoroutinefunction": is_async},
    "ipaddress": {},
    "linecache": {},
    "logging": {"DEBUG": 10, "getLogger": _Logger},
    "msgspec._json_schema": _when_called("msgspec._json_schema", "schema", "schema_components"),
    "msgspec.inspect": {},
    "msgspec.msgpack": {},
    "msgspec.toml": {},
    "msgspec.yaml": {},
    "platform": {"system": lambda: os.uname().sysname},
    "ssl": {"SSLSocket": ()},  # for `isinstance`: there is no such socket yet
    "subprocess": {"PIPE": -1, "STDOUT": -2, "DEVNULL": -3},
    "textwrap": {},
    "traceback": {"extract_stack": _extract_stack},
}
LIBRARIES = ("asyncio", "argparse", "msgspec", "tomllib", "urllib.parse")


def load(more: Sequence[str] = ()) -> None:
    """`more` names further libraries that the command is about to import."""
    stand_ins = {name: _StandIn(name) for name in DEFERRED if name not in more}
    # msgspec takes three names from this if it can be imported, and otherwise from `typing`.
    held_back: dict[str, Any] = {**stand_ins, "typing_extensions": None}
    for name, module in held_back.items():
        sys.modules.setdefault(name, module)
    # The first call of `compile` makes over 100 classes of `ast`. The libraries would call it only
    # for annotations in quotes, and `typing` can evaluate the text of those just as well.
    vars(typing)["compile"] = lambda text, *_: text
    try:
        for library in (*more, *LIBRARIES):
            import_module(library)
    finally:
        del vars(typing)["compile"]
        for name in held_back:
            if not _is_loaded(name):
                sys.modules.pop(name, None)
    for name, stand_in in stand_ins.items():
        if package := name.rpartition(".")[0]:  # so that `msgspec.inspect` needs no import
            vars(sys.modules[package]).setdefault(name.rpartition(".")[2], stand_in)


def _is_loaded(name: str) -> bool:
    return not isinstance(sys.modules.get(name), _StandIn | None)
