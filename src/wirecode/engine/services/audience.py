"""Whether anybody will answer an approval or a question."""

from itertools import count

from wirecode.core import records as r
from wirecode.core import results
from wirecode.core.state import State


class Audience:
    """Knows what each client that holds the session open now has offered to answer.

    A prompt also carries its sender's offer in the log. In a server, a person who detaches is
    therefore waited for, while a program's prompt is not held up by somebody who once looked in.
    Anywhere else nobody can come back, so only those present count.
    """

    def __init__(self, main: State, *, hosted: bool) -> None:
        self._main = main
        self._hosted = hosted
        self._holds: dict[int, r.Attendance] = {}
        self._ids = count(1)

    def __len__(self) -> int:
        return len(self._holds)

    def join(self, attendance: r.Attendance) -> int:
        hold = next(self._ids)
        self._holds[hold] = attendance
        return hold

    def leave(self, hold: int) -> None:
        self._holds.pop(hold, None)

    def present(self) -> set[str]:
        return set().union(*self._holds.values())

    def attending(self, agent: str) -> set[str]:
        """What will be answered of what `agent` asks in its present turn or assignment."""
        if not self._hosted:
            return self.present()
        work = self._main.ledger.work.get(agent)
        turn = work.cause if work else self._main.ledger.last_turn
        return self.present().union(results.attendance(self._main, turn))
