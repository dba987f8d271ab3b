"""The results file, the tickets of tasks that have no line in it yet, and what all have spent."""

import copy
import fcntl
import hashlib
import math
import os
from typing import BinaryIO, Literal

import msgspec

from wirecode.batch.tasks import Task
from wirecode.core.errors import WirecodeError
from wirecode.core.records import Failure
from wirecode.core.text import to_json
from wirecode.sdk.storage import PrivateFolder, keep_name


class Check(msgspec.Struct):
    passed: bool
    exit_code: int | None  # None after a timeout
    output: str


class Tokens(msgspec.Struct, frozen=True):
    """`input` includes both cache counts."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Result(msgspec.Struct):
    id: str | int
    status: Literal["completed", "failed", "unfinished"]  # the last is never written
    error: Failure | None = None
    answer: str = ""
    patch: str = ""
    check: Check | None = None
    usage: Tokens = msgspec.field(default_factory=Tokens)
    cost: float | None = None
    session_id: str | None = None
    cwd: str | None = None
    warnings: list[str] = []  # from opening the session

    @property
    def tokens(self) -> int:
        return self.usage.input + self.usage.output


class BatchBudget:
    """What all tasks may still spend together, with each task's latest report counted once.

    A limit of None is no limit.
    """

    def __init__(self, tokens: int | None, cost: float | None, earlier: list[Result]) -> None:
        self._tokens = tokens or math.inf
        self._cost = cost or math.inf
        self._counted: dict[str | int, Result] = {}
        for result in earlier:
            self.exhausted(result)

    def exhausted(self, result: Result) -> bool:
        """Count a task's spending so far, and say whether nothing is left."""
        if result.session_id:
            before = self._counted.get(result.id, Result(result.id, "unfinished"))
            self._tokens -= result.tokens - before.tokens
            self._cost -= (result.cost or 0) - (before.cost or 0)
            self._counted[result.id] = copy.copy(result)
        return self._tokens <= 0 or self._cost <= 0


class Ticket(msgspec.Struct):
    """One go at a task. Whoever runs the task finds its session again by this name."""

    name: str
    last: Result | None = None  # where an earlier run had to leave it


class Results:
    """Only one batch writes the file. A task keeps its ticket until its line is on disk."""

    def __init__(self, file: BinaryIO, home: str) -> None:
        """`file` is open for reading and appending, and stays locked until it is closed."""
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WirecodeError("BATCH_LOCKED", f"Another batch is writing {file.name}.") from None
        self._file = file
        name = _digest(os.path.realpath(file.name))
        # Tickets are named by their task's content, so that a task that was edited starts over.
        self._tickets = PrivateFolder(f"{home}/batches/tickets/{name}")
        self.finished: dict[str, Result] = {}
        file.seek(0)
        for number, line in enumerate(file, 1):
            self._read(number, line)
        file.flush()
        keep_name(file.name)

    def _read(self, number: int, line: bytes) -> None:
        whole = line.endswith(b"\n")
        try:
            if line.strip():
                self._keep(msgspec.json.decode(line.decode("utf-8-sig"), type=Result))
        except ValueError as error:
            ours = b'{"id":'.startswith(line[:6]) and not isinstance(error, msgspec.ValidationError)
            if whole or not ours:
                problem = f"{self._file.name}, line {number}: this is not a result ({error})."
                raise WirecodeError("INVALID", f"{problem} Mend it, or change --out.") from None
            self._file.truncate(self._file.tell() - len(line))  # its ticket can bring it back
        else:
            if not whole:
                self._file.write(b"\n")

    def forget_tickets(self) -> None:
        self._tickets.clear()

    def ticket(self, task: Task) -> Ticket:
        if held := self._tickets.read(_digest(task)):
            return msgspec.json.decode(held, type=Ticket)
        return Ticket(os.urandom(8).hex())

    def standing(self, task: Task) -> Result:
        """The task's result without its long texts, or else what it has spent so far."""
        known = self.finished.get(str(task.id)) or self.ticket(task).last
        return known or Result(task.id, "unfinished")

    def hold(self, task: Task, ticket: Ticket) -> None:
        self._tickets.write(_digest(task), to_json(ticket))

    def append(self, task: Task, result: Result) -> None:
        self._file.write(to_json(result) + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        self._tickets.remove(_digest(task))
        self._keep(result)

    def _keep(self, result: Result) -> None:
        check = result.check and msgspec.structs.replace(result.check, output="")
        brief = msgspec.structs.replace(result, answer="", patch="", check=check)
        self.finished[str(result.id)] = brief


def _digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:24]
