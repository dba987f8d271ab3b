"""The bytecode of the modules that earlier runs loaded, in one file in `__pycache__`.

Python searches several folders and opens a file for each import, which is a tenth of our start.
With the pack, it only checks that the source is unchanged. The pack is a cache: whatever it lacks
or holds wrongly is imported in the usual way, and is packed when the command ends or the terminal
UI is ready.

This module is loaded before any other, so it imports next to nothing.
"""

import marshal
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import BinaryIO

PACKAGES = sys.stdlib_module_names | {"wirecode", "msgspec", "httptools", "typing_extensions"}
_LENGTH_BYTES = 4  # the file has each module's code, the index, and the length of the index
_DAMAGED = (OSError, ValueError, EOFError, TypeError)

Stamp = tuple[int, ...]
Entry = tuple[str, str | None, Stamp, int, int]  # source, .pyc, the source's stamp, offset, length


class Pack:
    """An import finder. It answers only for sources that are as they were when it was written."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._folders = list(sys.path)
        # Installing a package changes the time of its folder, and may change what a name means.
        self._setting = (sys.version, __file__, [(folder, _stamp(folder)) for folder in sys.path])
        self._entries: dict[str, Entry] = {}
        self._missed: set[str] = set()
        self._additions = 0  # that `renew` has dealt with
        self.patterns: dict[tuple[str, int], bytes] = {}  # see `patterns.py`
        self.missed_patterns: dict[tuple[str, int], Callable[[], bytes]] = {}
        try:
            # It stays open, so another run can replace the file without moving our offsets.
            self._descriptor = os.open(path, os.O_RDONLY)
            end = os.fstat(self._descriptor).st_size - _LENGTH_BYTES
            length = min(int.from_bytes(os.pread(self._descriptor, _LENGTH_BYTES, end)), end)
            index = os.pread(self._descriptor, length, end - length)
            setting, entries, patterns = marshal.loads(index)
        except _DAMAGED:
            return
        if setting == self._setting:
            self._entries = entries
            self.patterns = patterns

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        entry = self._entries.get(name)
        if entry is None or _stamp(entry[0]) != entry[2]:
            self._miss(name)
            return None
        source, cached = entry[:2]
        spec = ModuleSpec(name, _Loader(name, source, self), origin=source)
        spec.has_location = True
        spec.cached = cached
        if source.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec

    def code(self, name: str) -> "CodeType | None":
        try:
            code: CodeType = marshal.loads(self._read(self._entries[name]))
            if code.co_name == "<module>":  # other bytes may happen to read as some value
                return code
        except (KeyError, AttributeError, *_DAMAGED):
            pass
        self._miss(name)
        return None

    def renew(self) -> None:
        """Add what this run had to import in the usual way, where the folder may be written."""
        specs = [getattr(sys.modules.get(name), "__spec__", None) for name in list(self._missed)]
        new = [spec for spec in specs if spec and self._is_installed(spec)]
        additions = len(new) + len(self.missed_patterns)
        if additions == self._additions or sys.dont_write_bytecode:
            return
        self._additions = additions
        partial = f"{self._path}.{os.urandom(8).hex()}"  # containers have the same process ids
        try:
            with open(partial, "wb") as file:
                self._write(file, new)
            os.replace(partial, self._path)
        except (OSError, SyntaxError, KeyboardInterrupt):  # the command can do without
            pass
        finally:
            if os.path.exists(partial):
                os.unlink(partial)

    def _is_installed(self, spec: ModuleSpec) -> bool:
        """Not so a file that an extension put in a module's place, for this run alone."""
        stems = (os.path.join(folder, *spec.name.split(".")) for folder in self._folders)
        usual = any(spec.origin in (f"{stem}.py", f"{stem}/__init__.py") for stem in stems)
        return usual and isinstance(spec.loader, SourceFileLoader)

    def _write(self, file: "BinaryIO", new: list[ModuleSpec]) -> None:
        entries = {}
        for name, entry in self._entries.items():
            entries[name] = (*entry[:3], file.tell(), file.write(self._read(entry)))
        for spec in new:
            source = str(spec.origin)
            stamp = _stamp(source)  # before the code, so that it is never the newer of the two
            code = marshal.dumps(SourceFileLoader(spec.name, source).get_code(spec.name))
            entries[spec.name] = (source, spec.cached, stamp, file.tell(), file.write(code))
        added = {key: compile() for key, compile in list(self.missed_patterns.items())}
        length = file.write(marshal.dumps((self._setting, entries, self.patterns | added)))
        file.write(length.to_bytes(_LENGTH_BYTES))
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an index of code that is not there

    def _miss(self, name: str) -> None:
        self._entries.pop(name, None)
        if name.partition(".")[0] in PACKAGES:
            self._missed.add(name)

    def _read(self, entry: Entry) -> bytes:
        offset, length = entry[3:]
        return os.pread(self._descriptor, length, offset)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: str, pack: Pack) -> None:
        super().__init__(name, source)
        self._pack = pack

    def get_code(self, fullname: str) -> "CodeType | None":
        return self._pack.code(fullname) or super().get_code(fullname)


def install() -> Pack:
    pack = Pack(f"{str(__spec__.cached).removesuffix('.pyc')}.pack")
    sys.meta_path.insert(0, pack)
    return pack


def renew() -> None:
    """Bring the pack up to date, if this process has one."""
    for finder in sys.meta_path:
        if isinstance(finder, Pack):
            finder.renew()


def _stamp(path: str) -> Stamp:
    try:
        stat = os.stat(path)
    except OSError:
        return ()
    return stat.st_mtime_ns, stat.st_size
