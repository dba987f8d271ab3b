"""`wirecode demo`: the real engine fixes a real bug, with a script in place of the model."""

import argparse
import os
import shlex
import subprocess
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from wirecode.cli import flags
from wirecode.cli.printers import TextPrinter
from wirecode.cli.terminal import say, show
from wirecode.core.actions import Display
from wirecode.core.errors import WirecodeError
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
    parser.add_argument("--web", action="store_true", help="show it in a browser, until Ctrl-C")
    parser.add_argument("--no-open", action="store_true", help="with --web, only print the address")
    parser.add_argument("--port", type=flags.count, metavar="N", help="with --web, listen here")


async def run(args: argparse.Namespace) -> int:
    if not args.web and (args.no_open or args.port is not None):
        raise WirecodeError("USAGE", "--no-open and --port need --web.")
    prefix = "wirecode-demo-"
    scratch = nullcontext(mkdtemp("", prefix)) if args.keep else TemporaryDirectory("", prefix)
    with scratch as root, ScriptedModel() as model:
        home = Path(root, ".wirecode")
        work = Path(root, "bills")
        home.mkdir(0o700)
        (home / "config.toml").write_text(CONFIG.format(url=model.url))
        project.create(work)
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {"HOME": root}
        watched = args.web or (os.isatty(0) and os.isatty(1))
        model.script = lambda request: script.reply_to(request, watched)
        if args.web:
            await _serve(Harness.connect(cwd=work, env=env), env, args)
        else:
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


async def _serve(harness: Harness, env: dict[str, str], args: argparse.Namespace) -> None:
    """With a server in this process, so that nothing outlasts the demo."""
    from wirecode.cli.web import present_link, until_signal
    from wirecode.rpc.server import Server
    from wirecode.web.address import Wanted
    from wirecode.web.backend import Backend
    from wirecode.web.folder import Folder
    from wirecode.web.gateway import serving

    home = harness.home
    backend = Backend(home=home, cwd=harness.cwd, env=env, folder=Folder(home), banner=BANNER)
    server = Server(home)
    async with server.listening(), serving(backend, Wanted(port=args.port or 0)) as address:
        async with harness:
            session = await harness.create_session(mode="yolo", approvals=True)
            await session.prompt(script.PROMPT)
        present_link(address.link(backend.folder.token(), session.id), home, not args.no_open)
        say("Ctrl-C ends the demo.")
        await until_signal(server.stopping.wait())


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
