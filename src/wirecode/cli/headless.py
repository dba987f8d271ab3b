"""A run with nobody watching: open a session, give it work, print it, and pick the exit code."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from wirecode.cli.printers import PRINTERS, Printer
from wirecode.cli.signals import on_signal
from wirecode.cli.terminal import say
from wirecode.core.errors import WirecodeError
from wirecode.core.events import Notice
from wirecode.core.items import AnyItem, Summary, TurnEnd
from wirecode.core.records import MAIN, Event, Failure
from wirecode.core.views import CommandResult
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session

Begin = Callable[[Session], Awaitable[CommandResult | None]]
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
FULL_DISK_PATIENCE_S = 15
NO_OUTPUT = Failure("OUTPUT_SCHEMA", "The model was not asked, so there is no answer to check.")
LATE_INPUT = Failure(
    "LATE_INPUT", "Input came on stdin after the run had begun without it. --stdin-timeout waits."
)


class _Run:
    """Hands this run's events and items to a printer, and keeps what decides the exit code.

    What earlier runs left unfinished is neither printed nor counted until it changes.
    """

    def __init__(self, printer: Printer) -> None:
        self.interrupted: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self.failure: Failure | None = None
        self._printer = printer
        self._cancelled = False
        self._has_output = False
        self._since: int | None = None  # known once the session is open
        self._giving_up: asyncio.TimerHandle | None = None

    def interrupt(self, code: int) -> None:
        if not self.interrupted.done():
            self.interrupted.set_result(code)

    def hear_stdin(self) -> None:
        asyncio.get_running_loop().remove_reader(0)
        with suppress(OSError):
            if os.read(0, 1):
                self.failure = LATE_INPUT
                say(f"error: {LATE_INPUT.message}")
                self.interrupt(1)

    async def perform(
        self, harness: Harness, id: str | None, options: dict[str, Any], begin: Begin
    ) -> int:
        options = options | {"on_event": self._on_event, "on_item": self._on_item}
        options["records"] = self._printer.prints_records
        options["progress"] = self._printer.needs_progress
        if id is None:
            session = await harness.create_session(**options)
        else:
            session = await harness.resume_session(id, **options)
        self._since = session.seq
        self._printer.begin(session.id, since=session.seq, detached=harness.connected)
        self._printer.is_kept = not options.get("ephemeral")
        for notice in session.notices:
            say(f"warning: {notice}")
        if result := await begin(session):
            self._printer.command(result)
        await session.idle()
        summaries = await session.summaries()
        for summary in summaries:
            self._printer.summary(summary)
        code = self._exit_code(summaries)
        if code == 0 and "output_schema" in options and not self._has_output:
            self.failure = self.failure or NO_OUTPUT
            if self.failure is NO_OUTPUT:
                say(f"error: {NO_OUTPUT.message}")
            return 1
        return code

    def _exit_code(self, summaries: list[Summary]) -> int:
        provider_failed = self.failure and self.failure.code.startswith("PROVIDER")
        if summaries and not provider_failed:
            return max(summary.exit_code for summary in summaries)
        return 1 if self.failure or self._cancelled else 0

    def _on_event(self, event: Event) -> None:
        match event:
            case Notice(code="DISK_FULL") if not self._giving_up:
                loop = asyncio.get_running_loop()
                self._giving_up = loop.call_later(FULL_DISK_PATIENCE_S, self._give_up)
            case Notice(code="DISK_OK") if self._giving_up:
                self._giving_up.cancel()
                self._giving_up = None
        self._print(self._printer.event, event)

    def _on_item(self, item: AnyItem) -> None:
        if self._since is None or item.updated <= self._since:
            return
        if isinstance(item, TurnEnd) and item.agent == MAIN and not item.stopping:
            self.failure = item.error or self.failure
            self._cancelled = item.status == "cancelled"
            self._has_output = item.output is not None
        self._print(self._printer.item, item)

    def _print(self, show: Callable[[Any], None], what: Event | AnyItem) -> None:
        try:
            show(what)
        except OSError:  # nobody reads our output any more
            self.interrupt(128 + signal.SIGPIPE)

    def _give_up(self) -> None:
        say("error: the log still cannot be written. Make room, then run `wirecode recover`.")
        self.interrupt(1)


async def run_headless(
    harness: Harness,
    id: str | None,
    options: dict[str, Any],
    *,
    printer: Printer,
    begin: Begin,
    pipe_is_open: bool = False,
) -> int:
    """`id` is None for a new session, and "" for this folder's latest."""
    run = _Run(printer)
    for number in SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            on_signal(number, run.interrupt, 128 + number)
    if pipe_is_open:
        asyncio.get_running_loop().add_reader(0, run.hear_stdin)
    with _errors_to(printer):
        async with harness:
            working = asyncio.create_task(run.perform(harness, id, options, begin))
            await asyncio.wait([working, run.interrupted], return_when=asyncio.FIRST_COMPLETED)
            code = working.result() if working.done() else run.interrupted.result()
            working.cancel()
    if run.failure is LATE_INPUT:  # even if the work ended in the same moment
        code = 1
    printer.end(code, run.failure)
    return code


def refusals_printed(format: str) -> AbstractContextManager[None]:
    """For the checks that come before a run, whose outcome a script expects in the same form."""
    return _errors_to(PRINTERS[format]())


@contextmanager
def _errors_to(printer: Printer) -> Iterator[None]:
    try:
        yield
    except WirecodeError as error:
        printer.refused(Failure(error.code, error.message))
        raise
