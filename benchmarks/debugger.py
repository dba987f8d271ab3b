"""How fast is `wirecode vis` on a long session? Needs `chromium` on PATH.

    .venv/bin/python benchmarks/debugger.py [STEPS]

The real engine records the session: turns of 100 steps that each read a file, with compactions.
Times in the page run from the input until the frame after its result was painted.
"""

import asyncio
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from wirecode import Harness
from wirecode.testing import Call, ScriptedModel

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CONFIG = """providers.p = {{ type = "openai", base_url = "{url}" }}
models.m = {{ provider = "p", model = "scripted", max_context_size = 24000 }}
"""
TIMER = """async (value) => {
  const $ = (selector) => document.querySelector(selector);
  const type = (selector) => (($(selector).value = value), $(selector).oninput());
  const began = performance.now();
  ACT;
  while (!(DONE)) await new Promise((resolve) => setTimeout(resolve));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""


async def record(work: Path, env: dict[str, str], steps: int) -> None:
    numbers = itertools.count(1)

    def script(request):
        request.body = b""  # or the model would hold on to gigabytes
        request.json = {}
        if "about to be shortened" in request.user_texts[-1]:
            return "The file was read many times."
        number = next(numbers) % 100
        return Call("Read", {"path": "a", "line_offset": number, "n_lines": 3}) if number else "Ok."

    (work / "a").write_text("an ordinary line of a source file\n" * 200)
    with ScriptedModel() as model:
        model.script = script
        Path(env["WIRECODE_HOME"], "config.toml").write_text(CONFIG.format(url=model.url))
        async with Harness(cwd=work, env=env) as harness:
            session = await harness.create_session()
            for turn in range(max(steps // 100, 1)):
                await session.run(f"Read on, part {turn}.")


def measure(page: Page, what: str, act: str, done: str, values: list) -> None:
    timer = TIMER.replace("ACT", act).replace("DONE", done)
    times = sorted(page.evaluate(timer, value) for value in values)
    median = statistics.median(times)
    high = times[len(times) * 95 // 100]
    print(f"{what}: {median:.0f} ms (median of {len(times)}; 95th percentile {high:.0f} ms)")


def cpu_of(pid: int) -> float:
    """Seconds so far, on Linux."""
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def drive(page: Page, server: int) -> None:
    loaded = cpu_of(server)
    print(f"The server's CPU time until then: {loaded:.2f} s")
    print(page.inner_text("#about").partition(" · ")[2], "·", page.inner_text("#count"))
    places = random.Random(0).sample(range(int(page.get_attribute("#scrub", "max"))), 200)
    shown = '$("#panel").dataset.at == value'
    measure(page, "Jump to a record and show its context", 'type("#scrub")', shown, places)
    print(
        f"The server's CPU time for each: {(cpu_of(server) - loaded) / len(places) * 1000:.1f} ms"
    )
    wheel = '$("#tokens .plot").onwheel(new WheelEvent("wheel", { deltaY: value, ctrlKey: true }))'
    measure(page, "Redraw after a zoom", wheel, "true", [-100, 100] * 10)
    search = '$("#count").value = ""; type("#search")'
    words = [f"part {number}." for number in range(20)]
    measure(page, "Search", search, '$("#count").value.includes(" of ")', words)


def main(steps: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as home:
        work = Path(scratch)
        env = {"HOME": home, "WIRECODE_HOME": home, "PATH": "/usr/local/bin:/usr/bin:/bin"}
        asyncio.run(record(work, env, steps))
        size = sum(log.stat().st_size for log in Path(home).rglob("wire.jsonl"))
        print(f"The log has {size / 1e6:.1f} MB")
        with sync_playwright() as playwright:
            chromium = shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET, env=env)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            argv = [sys.executable, "-m", "wirecode", "vis", "--no-open"]
            began = time.monotonic()
            with subprocess.Popen(argv, cwd=work, env=env, stdout=subprocess.PIPE) as server:
                try:
                    page.goto(server.stdout.readline().decode().strip())
                    page.wait_for_selector("#panel article")
                    print(f"Start and show the session: {time.monotonic() - began:.1f} s")
                    drive(page, server.pid)
                    memory = subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])
                    print(f"The server holds {int(memory) / 1024:.0f} MB")
                finally:
                    server.terminate()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
