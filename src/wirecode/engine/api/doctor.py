"""A check of one client's set-up."""

from collections.abc import Mapping

from wirecode.core.views import Finding
from wirecode.engine.api.served import served
from wirecode.engine.app.app import App


class DoctorApi:
    def __init__(self, app: App, cwd: str, env: Mapping[str, str]) -> None:
        self._app = app
        self._cwd = cwd
        self._env = env

    @served
    async def examine(self) -> list[Finding]:
        from wirecode.engine.app.doctor import examine

        return await examine(self._app.home, self._env, self._cwd, self._app.features)
