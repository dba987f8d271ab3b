"""Schedules in one session: its command, and firing its own while it is open."""

from collections.abc import Sequence

from wirecode.core.records import Attendance
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.engine.feature import Command, Runtime

INFO = CommandInfo(
    "schedule", "run a prompt later, or again and again", words=("add", "list", "remove", "run")
)
HEAD_START_MS = 2000  # for the prompt that the session was opened for


class Scheduling(Runtime):
    def start(self) -> Sequence[str]:
        from wirecode.features.schedules.timer import ScheduleTimer

        unattended = self.session.unattended()
        unattended.own(ScheduleTimer).look_at(unattended.clock.now() + HEAD_START_MS)
        return ()

    def commands(self) -> Sequence[Command]:
        return [Command(INFO, self._command)]

    async def _command(self, text: str, attendance: Attendance) -> CommandResult:
        from wirecode.features.schedules import command

        return await command.run(self.session, text)
