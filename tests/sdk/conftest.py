import pytest

from tests.rpc.conftest import server  # noqa: F401
from tests.support import unlike_replay
from wirecode import Harness
from wirecode.engine.session.lifecycle import SessionLifecycle


@pytest.fixture
def live_equals_replay(monkeypatch):
    """Checks each session as it closes, be that in the test or with its harness or server."""
    close = SessionLifecycle.close
    unlike = []

    async def close_and_check(self):
        # The last callback runs first, and so before an ephemeral log is deleted.
        self._resources.callback(lambda: unlike.extend(unlike_replay(self._log)))
        await close(self)

    monkeypatch.setattr(SessionLifecycle, "close", close_and_check)
    yield
    assert unlike == []


@pytest.fixture(params=["memory", "socket"])
async def harness(request, live_equals_replay, server, env, work):  # noqa: F811
    """Every test in this folder that uses a harness runs on both transports."""
    make = Harness if request.param == "memory" else Harness.connect
    async with make(cwd=work, env=env) as opened:
        yield opened
