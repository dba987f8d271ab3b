"""Where extensions come from. Finding them runs none of their code."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.config.files import read
from wirecode.config.project import python_files
from wirecode.core.errors import WirecodeError
from wirecode.features.extensions import installed

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace


class Code(Struct, frozen=True):
    """A file's content as it was read, and for a project's file as it was trusted."""

    data: bytes


class Reference(Struct, frozen=True):
    name: str  # `module` or `module:function`


class Source(Struct, frozen=True):
    name: str
    place: str  # for the user; the path, if it is a file
    target: object  # `Code`, a `Reference`, or a module or function that is already loaded


def of_bundled(bundled: installed.Bundled) -> Source:
    return Source(bundled.name, "built in", Reference(f"wirecode.{bundled.name}"))


async def find(workspace: Workspace, given: Sequence[object]) -> tuple[list[Source], list[str]]:
    """The sources, of which the first with a name wins, and what could not be read."""
    home = workspace.home
    sources: list[Source] = []
    paths, problems = await python_files(workspace.local, f"{home}/extensions")
    named = []
    for each in given:
        if isinstance(each, str | os.PathLike):
            named.append(os.path.abspath(each))
        else:
            name = _name_of(each, [source.name for source in sources])
            sources.append(Source(name, "given to the harness", each))
    for path in named + paths:
        try:
            if (data := await read(workspace.local, path)) is None:
                problems.append(f"{path}: there is no such file")
            else:
                sources.append(_file(path, data))
        except WirecodeError as error:
            problems.append(f"{error}; skipped")
    sources += [_file(path, data) for path, data in workspace.project.extension_files]
    for path in installed.package_files(workspace):
        package = os.path.splitext(os.path.basename(os.path.dirname(path)))[0]
        try:
            for name, target in installed.entry_points(path).items():
                sources.append(Source(name, f"package {package}", Reference(target)))
        except (ValueError, TypeError, AttributeError, OSError) as error:
            problems.append(f"{path}: cannot be read ({error}); skipped")
    names = {source.name for source in sources}
    sources += [of_bundled(each) for each in installed.switched_on(home) if each.name not in names]
    return sources, problems


def _file(path: str, data: bytes) -> Source:
    return Source(os.path.splitext(os.path.basename(path))[0], path, Code(data))


def _name_of(target: object, taken: Sequence[str]) -> str:
    """A function's own name or, if it is just `setup`, its module's."""
    name = str(getattr(target, "__name__", type(target).__name__))
    if name == "setup":
        name = target.__module__
    name = name.rpartition(".")[2].strip("_<>")
    return f"{name}-{len(taken) + 1}" if name in taken else name
