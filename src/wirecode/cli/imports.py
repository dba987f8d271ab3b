"""Has `import` statements load what the pack holds directly, while the process has one thread.

For each module, importlib takes locks and raises several errors to itself. For a small one, that is
more work than running it. Everything else is left to the usual import, as is any import at all once
a second thread could see a module half made.
"""

import _thread
import builtins
import sys
from types import ModuleType

from wirecode.cli.pack import Pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


def install(pack: Pack) -> None:
    usual = builtins.__import__
    modules = sys.modules

    def import_(
        name: str,
        globals: "Mapping[str, object] | None" = None,
        locals: "Mapping[str, object] | None" = None,
        fromlist: "Sequence[str] | None" = (),
        level: int = 0,
    ) -> ModuleType:
        if _thread._count() and _has_threads():
            if builtins.__import__ is import_:
                builtins.__import__ = usual
        elif full_name := _absolute(name, globals, level):
            if full_name not in modules:
                _load(pack, full_name)
            if fromlist and type(module := modules.get(full_name)) is ModuleType:
                if "__path__" not in module.__dict__:
                    return module
                for member in fromlist:
                    if member not in module.__dict__:
                        _load(pack, f"{full_name}.{member}")
        return usual(name, globals, locals, fromlist, level)

    builtins.__import__ = import_


def _has_threads() -> bool:
    """The one that echoes early keys is not among them. It imports nothing."""
    count = getattr(sys.modules.get("threading"), "active_count", None)
    return count is not None and count() > 1


def _absolute(name: str, globals: "Mapping[str, object] | None", level: int) -> str | None:
    if level == 0:
        return name
    if level == 1 and globals and (package := globals.get("__package__")):
        return f"{package}.{name}" if name else f"{package}"
    return None


def _load(pack: Pack, name: str) -> None:
    """Does nothing unless the pack has the module, and the packages that it still needs."""
    if name in sys.modules:
        return
    package, _, member = name.rpartition(".")
    if package:
        _load(pack, package)
        if name in sys.modules or not sys.modules.get(package):
            return
    if not ((spec := pack.find_spec(name)) and spec.loader):
        return
    module = sys.modules[name] = ModuleType(name)
    module.__spec__ = spec
    module.__loader__ = spec.loader
    module.__file__ = spec.origin
    module.__dict__["__cached__"] = spec.cached
    module.__package__ = spec.parent
    if spec.submodule_search_locations:
        module.__path__ = spec.submodule_search_locations
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    if package:
        setattr(sys.modules[package], member, sys.modules[name])
