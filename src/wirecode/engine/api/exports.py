"""A session as one file, whether it is open or only stored."""

import asyncio
from collections.abc import Callable

from wirecode.core.logic import Features
from wirecode.core.views import ExportFormat
from wirecode.engine.api.served import served


class StoredExportApi:
    def __init__(self, find_folder: Callable[[str], str], features: Features) -> None:
        self._find_folder = find_folder
        self._features = features

    @served
    async def export_session(self, id: str, format: ExportFormat) -> bytes:
        return await ExportApi(self._find_folder(id), self._features).export(format)


class ExportApi:
    def __init__(self, folder: str, features: Features) -> None:
        self._folder = folder
        self._features = features

    @served
    async def export(self, format: ExportFormat) -> bytes:
        from wirecode.journal.export import export

        return await asyncio.to_thread(export, self._folder, format, self._features)
