"""A client's own commands, and its hand in background work."""

import asyncio

from wirecode.engine.api.served import served
from wirecode.engine.work.board import TaskBoard
from wirecode.engine.work.commands import Commands


class WorkApi:
    def __init__(self, tasks: TaskBoard, commands: Commands, order: asyncio.Lock) -> None:
        self._order = order
        self._tasks = tasks
        self._commands = commands

    @served
    async def shell(self, command: str) -> str:
        async with self._order:
            pass  # a rewind under way has restored its files now
        return await self._commands.run_for_user(command)

    @served
    async def stop_task(self, id: str) -> None:
        await self._tasks.stop(id, "the user stopped it")

    @served
    async def task_output(self, id: str) -> str:
        return await self._tasks.output(id)
