import compileall
import gc
import os
import shutil
import signal
import socket
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen

import pytest
from hypothesis import HealthCheck, settings

from tests.support import COMMAND, KEY, unlike_replay
from wirecode import Harness, WirecodeError
from wirecode.testing import ScriptedModel

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background jobs ignore SIGINT and nohup's SIGHUP, which the commands under test inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def data():
    """Recorded provider traffic and stored Kimi Code sessions, which live outside the project."""
    if not os.environ.get("WIRECODE_TEST_DATA"):
        pytest.skip("WIRECODE_TEST_DATA does not name a folder of recordings")
    return Path(os.environ["WIRECODE_TEST_DATA"])


@pytest.fixture(scope="session")
def nowhere():
    """The address of a port of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"


@pytest.fixture(scope="session")
def chromium_program(request):
    """Unless a test names another, the build without windows, which does a tenth of the work."""
    name = getattr(request, "param", "chromium-headless-shell")
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def env(tmp_path, nowhere):
    """A clean environment with a scratch home, so that no real key or endpoint is picked up."""
    home = tmp_path / "home"
    home.mkdir()
    local_servers = {"OLLAMA_HOST": nowhere, "LLAMACPP_BASE_URL": nowhere}
    basics = {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
    return basics | local_servers


@pytest.fixture
def work(tmp_path):
    """An empty folder to work in."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def model():
    """The scripted model, which must not have had to refuse any request."""
    with ScriptedModel() as scripted:
        yield scripted
        assert scripted.refused == []


@pytest.fixture
def configure(env, model):
    """Writes config.toml for the scripted model. `top` goes before the first table."""

    def write(tables="", *, top="", type="openai", window=200_000):
        home = Path(env["HOME"]) / ".wirecode"
        home.mkdir(mode=0o700, exist_ok=True)
        (home / "config.toml").write_text(
            f'default_model = "m"\n{top}\n'
            f'[providers.p]\ntype = "{type}"\nbase_url = "{model.url}"\napi_key = "{KEY}"\n'
            f'[models.m]\nprovider = "p"\nmodel = "scripted"\nmax_context_size = {window}\n'
            f'capabilities = ["image_in"]\n{tables}\n'
        )
        return home

    return write


@pytest.fixture
def home(configure):
    """Wirecode's home folder, configured for the scripted model."""
    return configure()


@pytest.fixture
async def harness(home, env, work):
    """An engine in this process. Afterwards, replaying each log must give the live state."""
    async with Harness(cwd=work, env=env) as opened:
        yield opened
        for live in opened._channel._transport.app.sessions.values():
            assert unlike_replay(live.log) == []


@pytest.fixture
async def session(harness):
    return await harness.create_session()


@pytest.fixture
def wirecode(home, env, work):
    """Runs the installed command to its end; `wirecode.start` leaves it running."""
    started = []

    def start(*args, **settings):
        settings = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE, "text": True} | settings
        started.append(Popen([COMMAND, *map(str, args)], **{"cwd": work, "env": env} | settings))
        return started[-1]

    def run(*args, input=None, **settings):
        process = start(*args, **{"stdin": DEVNULL if input is None else PIPE} | settings)
        output = process.communicate(input, timeout=100)
        assert "Traceback" not in output[1], output[1]
        return CompletedProcess(args, process.returncode, *output)

    run.start = start
    yield run
    for process in started:
        with process:
            process.kill()


@pytest.fixture
async def background(env):
    """Kills the server that a test's commands started, if it is still there."""
    yield
    with suppress(WirecodeError):
        async with Harness.connect(env=env) as harness:
            os.kill((await harness.server_status()).pid, signal.SIGKILL)


def pytest_xdist_auto_num_workers():
    return 2 * (os.cpu_count() or 1)  # tests spend much of their time waiting for disks and timers


def pytest_sessionstart(session):
    # A process under a test's limit on file size would leave cut-off bytecode for all later ones.
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    gc.set_threshold(20_000)  # as in the command


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks through all modules and tests
