"""Carries out the work machine's effects, whatever the kind of work."""

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core import work as machine
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.log import SessionLog
from wirecode.engine.work.commands import Commands
from wirecode.engine.work.subagents import Subagents


class WorkEffects:
    """Each effect can be begun again after a crash, and an owner hears of each end once."""

    def __init__(
        self, *, log: SessionLog, drivers: Drivers, commands: Commands, subagents: Subagents
    ) -> None:
        self._main = log.main
        self._drivers = drivers
        self._commands = commands
        self._subagents = subagents

    async def perform(self, effect: e.WorkEffect) -> e.Outcome:
        work = self._main.ledger.work[effect.id]
        match effect, work.kind:
            case e.StartWork(), _:
                return await self._subagents.start(work)
            case e.AwaitWork(), "agent":
                return await self._subagents.wait(work)
            case e.AwaitWork(), _:
                return await self._commands.wait(work)
            case _, "agent":
                reported = await self._subagents.end(work)
                if work.background:
                    await self._tell(work.owner, machine.notice(work, reported.report))
                elif work.is_users and work.status == "completed":
                    await self._tell(work.owner, machine.subagent_note(work, reported.report))
                return reported
            case _, "process":
                await self._tell(work.owner, machine.notice(work, await self._commands.end(work)))
                return e.Reported()
            case _:
                output = await self._commands.end_for_user(work)
                await self._tell(work.owner, machine.shell_note(work, output))
                return e.Reported(output)

    async def _tell(self, owner: str, notice: r.TurnSteer) -> None:
        """The notice is logged before the work is done, so a crash in between loses nothing."""

        def listens() -> bool:
            return owner == r.MAIN or machine.is_live(self._main, owner)

        # After a crash, the owner may be a subagent that has yet to be loaded.
        await self._drivers.main.until(lambda: owner in self._drivers or not listens())
        if listens():
            await self._drivers[owner].submit(e.Submit(notice))
