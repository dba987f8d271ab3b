"""A real server and gateway in this process, and real pages in one Chromium for all tests."""

import os
import signal
import subprocess
from types import SimpleNamespace

import pytest
from playwright.async_api import async_playwright, expect

from tests.support import wait_for
from wirecode import Harness
from wirecode.rpc.server import Server
from wirecode.web.address import Wanted
from wirecode.web.backend import Backend
from wirecode.web.folder import Folder
from wirecode.web.gateway import serving

FLAGS = (
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4",
    "--remote-debugging-port=0",
)
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=60_000)


@pytest.fixture
async def web(home, env, work):
    """`link(session)` is the address with its token, and `harness` is another client."""
    backend = Backend(home=str(home), cwd=str(work), env=env, folder=Folder(str(home)))
    async with (
        Server(str(home)).listening(),
        serving(backend, Wanted(port=0)) as address,
        Harness.connect(cwd=work, env=env) as harness,
    ):
        yield SimpleNamespace(
            address=address,
            backend=backend,
            harness=harness,
            link=lambda session="": address.link(backend.folder.token(), session),
        )


@pytest.fixture(scope="session")
def chromium(chromium_program, tmp_path_factory):
    """The address at which to drive it."""
    profile = tmp_path_factory.mktemp("chromium")
    argv = [chromium_program, *FLAGS, f"--user-data-dir={profile}"]
    env = {"HOME": str(profile), "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(argv, env=env, stderr=subprocess.DEVNULL, process_group=0) as process:
        try:
            port = profile / "DevToolsActivePort"
            number, *_ = wait_for(lambda: port.exists() and port.read_text().split())
            yield f"http://127.0.0.1:{number}"
        finally:
            os.killpg(process.pid, signal.SIGTERM)  # the command may be a script around it


@pytest.fixture
async def visit(chromium):
    """`await visit(link, phone=True)` gives a page, in a browser profile of its own.

    Each must end without an error or a breach of its policy.
    """
    errors = []

    def hear(line):
        # The first answer is the refusal that takes the token, and some tests cut the connection.
        if line.type == "error" and not line.text.startswith(("Failed to load", "WebSocket")):
            errors.append(line.text)

    async def open_page(link, phone=False, **settings):
        context = await browser.new_context(**(PHONE if phone else DESKTOP) | settings)
        context.set_default_timeout(60_000)
        page = await context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", hear)
        await page.goto(link, wait_until="commit")
        await page.wait_for_selector("main h1")
        return page

    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        yield open_page
        await browser.close()  # its pages, not the program
    assert errors == []
