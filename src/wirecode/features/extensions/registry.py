"""The extensions of one session, from before it opens."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from wirecode.config.files import line
from wirecode.features.extensions import installed, sources

if TYPE_CHECKING:
    from wirecode.engine.feature import SessionPorts, Workspace
    from wirecode.features.extensions.extension import Extension


class Registry:
    """An extension is here whole or not at all, and no two share a name or a tool's name."""

    def __init__(self, workspace: Workspace, taken: Collection[str]) -> None:
        self.loaded: list[Extension] = []
        self.problems: list[str] = []
        self.remarks: list[str] = []  # what was printed before there was a session to show it
        self.session: SessionPorts | None = None
        self._workspace = workspace
        self._taken = set(taken)
        self._places: dict[str, str] = {}  # of each name that has been tried

    async def fill(self, given: Sequence[object]) -> None:
        found, self.problems = await sources.find(self._workspace, given)
        for source in found:
            if problem := await self.add(source):
                self.problems.append(problem)

    def dormant(self) -> list[installed.Bundled]:
        return [each for each in installed.BUNDLED if each.name not in self._places]

    async def add(self, source: sources.Source) -> str | None:
        """Returns why the extension is skipped, if it is."""
        from wirecode.features.extensions.extension import Extension
        from wirecode.features.extensions.running import Failed

        skipped = f"The extension {source.name} ({source.place}) is skipped"
        if source.name in self._places:
            return line(f"{skipped}: another has its name ({self._places[source.name]})")
        self._places[source.name] = source.place
        extension = Extension(source, self._workspace, self._taken, say=self._say)
        try:
            await extension.load()
        except Failed as failure:
            return line(f"{skipped}: {failure}")
        if self.session:
            extension.state.open(self.session)
        self._taken.update(extension.parts.tools)
        self._workspace.extend(extension.parts.settings, extension.parts.tools)
        self.loaded.append(extension)
        return None

    def open(self, session: SessionPorts) -> None:
        self.session = session
        for extension in self.loaded:
            extension.state.open(session)

    def _say(self, text: str) -> None:
        text = line(self._workspace.redact(text))
        if self.session:
            self.session.notice(text)
        else:
            self.remarks.append(text)
