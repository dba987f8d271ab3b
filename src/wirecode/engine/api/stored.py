"""Reading stored sessions, open or closed. Nothing here takes a lock."""

import os
from collections.abc import Callable

from wirecode.core.logic import Features
from wirecode.engine.api.served import served


class StoredApi:
    def __init__(self, find_folder: Callable[[str], str], features: Features) -> None:
        self._find_folder = find_folder
        self._features = features

    @served
    async def find_session(self, id: str) -> str:
        return os.path.basename(self._find_folder(id))
