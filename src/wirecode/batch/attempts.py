"""Several attempts at one task, each in a worktree of its own, and the choice among them."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct

from wirecode.core.errors import WirecodeError
from wirecode.core.items import AnyItem
from wirecode.core.totals import spending
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session

MOST_ATTEMPTS = 16
MOST_OUTPUT = 4000  # characters from the end of a check's
# A model that samples little or not at all answers the same words in the same way, and many refuse
# a temperature. So each of a model's attempts after its first is asked to work in another way.
APPROACHES = (
    "Read the files that this concerns before you change anything, and change all that need it. "
    "Then run `{check}`, and go on until it passes.",
    "Begin by running `{check}`, and use what it prints. Make the smallest change that does the "
    "whole task, and then run it again.",
    "Find the cause first, and say what it is. Then mend it there, and not where it shows.",
    "Name two different ways to do this, and take the second.",
    "List every case that this has to handle, then make the change and try each case.",
)


class Contest(Struct, frozen=True, kw_only=True):
    count: int
    models: Sequence[str]  # which take turns; "" is the default one
    check: str
    check_timeout: float
    jobs: int
    options: dict[str, Any]  # for each attempt's session

    def model(self, index: int) -> str:
        return self.models[index % len(self.models)]

    def approach(self, index: int) -> str:
        earlier = [self.model(each) for each in range(index)].count(self.model(index))
        if not earlier:
            return ""
        laps, which = divmod(earlier - 1, len(APPROACHES))
        approach = APPROACHES[which].format(check=self.check)
        return f"This is attempt {index + 1} of {self.count}. {approach}" if laps else approach


class Attempt(Struct, kw_only=True):
    number: int
    worktree: str
    path: str
    session_id: str = ""
    model: str = ""
    text: str = ""  # its answer
    error: str | None = None  # why it did not finish
    passed: bool = False
    check_exit_code: int | None = None  # None after a timeout, or if it did not run
    check_output: str = ""
    files: int = 0
    added: int = 0  # lines
    removed: int = 0
    usage: Any = spending([]).usage
    cost: float | None = None
    chosen: bool = False


def best(attempts: Sequence[Attempt]) -> Attempt | None:
    """The smallest change that passes, where an attempt that finished beats one that did not.

    A check that passed from the start must not make a winner of the attempt that did nothing.
    """
    changed = [each for each in attempts if each.files]
    entrants = changed or [each for each in attempts if not each.error]
    return min(
        (each for each in entrants if each.passed),
        key=lambda each: (bool(each.error), each.added + each.removed, each.files),
        default=None,
    )


class Attempts:
    """All begin from the same files, and none begins before all have a session.

    Checks run one at a time, since they may use a port or a database of the machine's.
    """

    def __init__(
        self,
        harness: Harness,
        contest: Contest,
        *,
        send: Callable[[Session, str], Awaitable[object]],  # the task, with an approach
        on_item: Callable[[Attempt, AnyItem], None],
        on_end: Callable[[Attempt], None],
    ) -> None:
        self.all: list[Attempt] = []
        self.notices: dict[str, None] = {}  # from opening their sessions, each once
        self._harness = harness
        self._contest = contest
        self._send = send
        self._on_item = on_item
        self._on_end = on_end
        self._sessions: list[Session] = []
        self._places = asyncio.Semaphore(contest.jobs)
        self._checking = asyncio.Lock()

    async def prepare(self) -> None:
        """A failure leaves no worktree behind."""
        name = f"best-{os.urandom(2).hex()}"
        try:
            for number in range(1, self._contest.count + 1):
                tree = await self._harness.create_worktree(f"{name}-{number}", present=True)
                self.all.append(Attempt(number=number, worktree=tree.name, path=tree.path))
            for attempt in self.all:
                await self._open(attempt)
        except WirecodeError:
            await asyncio.gather(*(session.close() for session in self._sessions))
            while self.all:
                with suppress(WirecodeError):
                    await self._harness.remove_worktree(self.all.pop().worktree, force=True)
            raise

    async def run(self) -> None:
        await asyncio.gather(*map(self._run, self.all, self._sessions))

    async def _open(self, attempt: Attempt) -> None:
        options: dict[str, Any] = self._contest.options | {
            "model": self._contest.model(attempt.number - 1),
            "worktree": attempt.worktree,
            "on_item": partial(self._on_item, attempt),
        }
        session = await self._harness.create_session(**options)
        self._sessions.append(session)
        self.notices |= dict.fromkeys(session.notices)
        attempt.session_id = session.id
        attempt.model = (await session.status()).model

    async def _run(self, attempt: Attempt, session: Session) -> None:
        try:
            async with self._places:
                await self._send(session, self._contest.approach(attempt.number - 1))
                await self._note_end(attempt, session)
                diff = await self._harness.worktree_diff(attempt.worktree)
                attempt.files = len(diff.files)
                attempt.added = diff.added
                attempt.removed = diff.removed
                await self._check(attempt, session)
        except WirecodeError as error:
            attempt.error = error.message
        await session.close()
        self._on_end(attempt)

    async def _note_end(self, attempt: Attempt, session: Session) -> None:
        end = await session.idle()
        status = await session.status()
        attempt.text = end.text
        attempt.usage = status.usage
        attempt.cost = status.cost
        unmet = [summary.text for summary in await session.summaries() if summary.exit_code]
        if end.error:
            attempt.error = end.error.message
        elif unmet or end.status != "completed":
            attempt.error = " ".join(unmet) or end.reason or "The model was not asked."

    async def _check(self, attempt: Attempt, session: Session) -> None:
        async with self._checking:
            contest = self._contest
            outcome = await session.run_check(contest.check, contest.check_timeout, tidy=True)
        attempt.passed = outcome.exit_code == 0
        attempt.check_exit_code = outcome.exit_code
        attempt.check_output = outcome.output[-MOST_OUTPUT:]
