"""The main path in Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi."""

import asyncio
import itertools
import json
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from websockets.asyncio.client import connect

from tests.support import until
from wirecode.testing import Call

ENTER = "\ue007"
FIND = """(selector, text) =>
  [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text))"""


class Firefox:
    """Its first tab."""

    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count()
        self._tab = None

    async def _send(self, method, **params):
        await self._socket.send(
            json.dumps({"id": next(self._ids), "method": method, "params": params})
        )
        return json.loads(await self._socket.recv())

    async def open(self, url):
        await self._send("session.new", capabilities={})
        self._tab = (await self._send("browsingContext.getTree"))["result"]["contexts"][0][
            "context"
        ]
        await self._send("browsingContext.navigate", context=self._tab, url=url)

    async def find(self, selector, text=""):
        """Waits for the element, also through a reload."""
        async with asyncio.timeout(40):
            while True:
                answer = await self._send(
                    "script.callFunction",
                    functionDeclaration=FIND,
                    arguments=[{"type": "string", "value": each} for each in (selector, text)],
                    target={"context": self._tab},
                    awaitPromise=False,
                )
                if id := answer.get("result", {}).get("result", {}).get("sharedId"):
                    return {"sharedId": id}
                await asyncio.sleep(0.03)

    async def click(self, selector, text=""):
        origin = {"type": "element", "element": await self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        await self._act("pointer", [move, *press])

    async def type(self, text):
        await self._act(
            "key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        )

    async def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        answer = await self._send("input.performActions", context=self._tab, actions=[source])
        assert answer["type"] == "success", answer


@pytest.fixture
async def firefox(tmp_path, nowhere):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not installed")
    profile = tmp_path / "firefox"
    profile.mkdir()
    # All that is not for this machine goes to a proxy that is not there.
    settings = {"network.proxy.type": 1, "network.proxy.failover_direct": False}
    for scheme in ("http", "ssl"):
        settings[f"network.proxy.{scheme}"] = "127.0.0.1"
        settings[f"network.proxy.{scheme}_port"] = urlsplit(nowhere).port
    settings |= {
        "network.dns.disabled": True,
        "fission.autostart": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    settings["ui.primaryPointerCapabilities"] = 6  # a mouse, which a headless one lacks
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
    (profile / "user.js").write_text("".join(lines))
    argv = [program, "--headless", "--profile", profile, "--remote-debugging-port=0", "about:blank"]
    env = {"HOME": str(profile), "PATH": "/usr/bin:/bin"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, env=env, **quiet) as process:
        try:
            announced = profile / "WebDriverBiDiServer.json"
            port = json.loads(
                await until(lambda: announced.exists() and announced.read_text(), 90)
            )["ws_port"]
            async with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


async def test_a_prompt_is_approved_and_its_change_commented_on(web, firefox, model, work):
    (work / "calc.py").write_text("x = 1\n")
    edit = Call("Edit", {"path": "calc.py", "old_string": "1", "new_string": "2"})
    model.add(edit, "**Mended.**", "Noted.")
    await firefox.open(web.link())
    await firefox.click(".page-head button", "New session")
    await firefox.find("dialog input")
    await firefox.type(ENTER)
    await firefox.click(".composer textarea")
    await firefox.type(f"mend{ENTER}")
    await firefox.click(".ask:not(.deaf) .primary")
    await firefox.find(".prose strong", "Mended.")
    assert (work / "calc.py").read_text() == "x = 2\n"

    await firefox.click(".tabs a", "Review")
    await firefox.find(".file .added mark", "2")
    await firefox.click(".file .added .number")
    await firefox.type("why")
    await firefox.click(".review-footer .primary")
    await firefox.click("dialog .primary")
    await firefox.find(".prose", "Noted.")
    assert any(text.endswith("calc.py:1\n> +x = 2\nwhy") for text in model.requests[-1].user_texts)
