"""`wirecode demo`: the real engine fixes a real bug, with a script in place of the model."""

import argparse
import os
import shlex
import subprocess
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from wirecode.cli.printers import TextPrinter
from wirecode.cli.terminal import say, show
from wirecode.core.actions import Display
from wirecode.core.items import AnyItem, Call
from wirecode.demo import project, script
from wirecode.sdk.harness import Harness
from wirecode.testing import ScriptedModel

BANNER = "Demo: the model's replies are scripted. The engine, tools, files and tests are real."
# All that is taken from the user's environment: no key, proxy or setting of theirs applies.
INHERITED = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "TMPDIR")
CONFIG = """\
default_model = "scripted-demo"
providers.script = {{ type = "openai", base_url = "{url}" }}
models.scripted-demo = {{ provider = "script", model = "scripted", max_context_size = 200000 }}
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", action="store_true", help="keep the scratch project and session")


async def run(args: argparse.Namespace) -> int:
    prefix = "wirecode-demo-"
    scratch = nullcontext(mkdtemp("", prefix)) if args.keep else TemporaryDirectory("", prefix)
    with scratch as root, ScriptedModel() as model:
        home = Path(root, ".wirecode")
        work = Path(root, "bills")
        home.mkdir(0o700)
        (home / "config.toml").write_text(CONFIG.format(url=model.url))
        project.create(work)
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {"HOME": root}
        watched = os.isatty(0) and os.isatty(1)
        model.script = lambda request: script.reply_to(request, watched)
        async with Harness(cwd=work, env=env) as harness:
            await (_play if watched else _print)(harness)
        # The verdict is ours, not the script's.
        tests = subprocess.run(project.RUN_TESTS.split(), cwd=work, env=env, capture_output=True)
    verdict = "fail: the fix is not in place" if tests.returncode else "pass"
    show(f"\nThe scripted demo is over, and its tests {verdict}.")
    if args.keep:
        show(f"The project is in {work}. To step through the session:")
        show(f"  cd {shlex.quote(str(work))} && WIRECODE_HOME=../.wirecode wirecode vis")
    return int(tests.returncode != 0)


async def _play(harness: Harness) -> None:
    from wirecode.tui.launch import launch

    await launch(harness, None, {"mode": "yolo"}, prompt=script.PROMPT, banner=BANNER)


async def _print(harness: Harness) -> None:
    printer = TextPrinter()

    def print_with_diffs(item: AnyItem) -> None:
        printer.item(item)
        if isinstance(item, Call) and item.state == "done":
            match item.display:
                case Display("diff", _, diff):
                    say(diff.rstrip())

    show(f"{BANNER}\n\n> {script.PROMPT}\n")
    session = await harness.create_session(on_event=printer.event, on_item=print_with_diffs)
    await session.run(script.PROMPT)
