"""`wirecode session bisect`: find the turn that made a command fail."""

import argparse
from collections.abc import Awaitable, Callable

from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.patches import readable
from wirecode.core.text import one_line
from wirecode.core.views import Trial, Version
from wirecode.sdk.harness import Harness

SHOWN_LINES = 15  # from the end of the failing check's output


async def bisect(harness: Harness, args: argparse.Namespace) -> None:
    if not (args.check.strip() and args.check_timeout):
        raise WirecodeError("USAGE", "--check needs a command, and --check-timeout at least 1.")
    id = await harness.find_session(args.id)
    versions = await harness.session_versions(id)
    if len(versions) < 2:
        raise WirecodeError("NOTHING_TO_BISECT", "No change to a file is on record.")
    trials: dict[int, Trial] = {}

    async def passes(index: int) -> bool:
        trial = await harness.try_version(
            id, versions[index].snapshot, args.check, args.check_timeout
        )
        if not (trials or trial.has_ignored_files):
            say("warning: the folder cannot be copied whole, so the check lacks ignored files.")
        trials[index] = trial
        say(f"{_moment(versions[index])}: {_verdict(trial)}")
        return trial.exit_code == 0

    last = len(versions) - 1
    if await passes(last):
        problem = "The check passes with the files as this session's last turn left them."
        raise WirecodeError("NOTHING_TO_BISECT", problem)
    culprit = await first_failure(last, passes)
    if output := trials[last if culprit is None else culprit].output.strip():
        say("\n".join(["", *output.split("\n")[-SHOWN_LINES:], ""]))
    if culprit is None:
        problem = "The check fails at every checkpoint of this session, so no turn made it fail."
        raise WirecodeError("NOTHING_TO_BISECT", problem)
    await _report(harness, id, versions[culprit])


async def first_failure(failing: int, passes: Callable[[int], Awaitable[bool]]) -> int | None:
    """A version that fails while the one before it passes, at or before the `failing` one."""
    if not await passes(0):
        # The check may need what the session wrote, so it can have passed anywhere in between.
        for index in reversed(range(1, failing)):
            if await passes(index):
                return index + 1
        return None
    passing = 0
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if await passes(middle):
            passing = middle
        else:
            failing = middle
    return failing


async def _report(harness: Harness, id: str, version: Version) -> None:
    if not version.by_turn:
        cause = "A change that no turn has on record made the check fail"
        show(f"{cause}. It came before turn {version.turn}: {one_line(version.prompt)}")
        return
    show(f"Turn {version.turn} made the check fail.\n\nIts prompt:\n{version.prompt}\n")
    show(readable(await harness.diff_session(id, turn=version.turn)).removesuffix("\n"))


def _moment(version: Version) -> str:
    return f"{'After' if version.by_turn else 'Before'} turn {version.turn}"


def _verdict(trial: Trial) -> str:
    if trial.exit_code is None:
        return "fails (out of time)"
    return f"fails (exit code {trial.exit_code})" if trial.exit_code else "passes"
