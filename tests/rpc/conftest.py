import pytest

from wirecode import Harness
from wirecode.rpc import server as serving


@pytest.fixture
async def server(home, monkeypatch):
    """A server on its real socket, in this process so that tests can look inside."""
    monkeypatch.setattr(serving, "FAREWELL_S", 0.01)
    app = serving.Server(str(home))
    async with app.listening():
        yield app


@pytest.fixture
def connect(server, env, work):
    return lambda **given: Harness.connect(**{"cwd": work, "env": env} | given)
