"""A check of one client's set-up."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.core.views import Finding, LivePlan, LiveResult, Options
from wirecode.engine.api.served import served
from wirecode.engine.app.app import App


class DoctorApi:
    """At most one run of the live checks is open, and none past the client's connection."""

    def __init__(self, app: App, cwd: str, env: Mapping[str, str]) -> None:
        self._app = app
        self._cwd = cwd
        self._env = env
        self._live: AsyncGenerator[LivePlan | LiveResult] | None = None

    @served
    async def examine(self) -> list[Finding]:
        from wirecode.engine.app.doctor import examine

        return await examine(self._app.home, self._env, self._cwd, self._app.features)

    @served
    async def live_begin(self, options: Options) -> LivePlan:
        from wirecode.engine.app.live.run import run

        await self.close()
        self._live = run(self._app.home, self._env, self._cwd, options)
        plan = await anext(self._live)
        assert isinstance(plan, LivePlan)
        return plan

    @served
    async def live_next(self) -> LiveResult:
        result = await anext(self._live, None) if self._live else None
        if not isinstance(result, LiveResult):
            raise WirecodeError("INVALID", "No live check is left to run.")
        return result

    async def close(self) -> None:
        live, self._live = self._live, None
        with suppress(RuntimeError):  # a check is under way, and its cancel ends the run
            if live:
                await live.aclose()
