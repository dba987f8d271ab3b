"""`wirecode acp`: serve the editor that started this process, on stdin and stdout."""

import argparse
import asyncio
import os
import stat
from contextlib import suppress
from typing import cast

from wirecode.cli import flags
from wirecode.cli.headless import SIGNALS
from wirecode.cli.signals import on_signal
from wirecode.cli.terminal import reserve_stdout
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_model_flags(parser)
    flags.add_rule_flags(parser)
    flags.add_agent_flags(parser)
    parser.add_argument("--login", action="store_true", help="run `wirecode login` instead")


async def run(args: argparse.Namespace) -> int:
    if args.login:
        from wirecode.cli.login import log_in

        return await log_in()
    modes = (os.fstat(descriptor).st_mode for descriptor in (0, 1))
    if not all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in modes):
        raise WirecodeError("USAGE", "An editor runs this command, with pipes as stdin and stdout.")
    reserve_stdout()
    import acp

    from wirecode.acp.agent import Agent

    async with Harness() as harness:
        agent = cast(acp.Agent, Agent(harness, flags.session_options(args)))
        serving = asyncio.create_task(acp.run_agent(agent))
        for number in SIGNALS:
            on_signal(number, serving.cancel)
        with suppress(asyncio.CancelledError):
            await serving
    return 0
