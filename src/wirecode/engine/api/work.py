"""A client's own commands, and its hand in background work."""

import asyncio

from wirecode.engine.api.served import served
from wirecode.engine.work.board import TaskBoard
from wirecode.engine.work.commands import Commands
from wirecode.engine.work.terminal import UserTerminal


class WorkApi:
    """Each client has its own, so only the one that ran a command can type into it."""

    def __init__(self, tasks: TaskBoard, commands: Commands, order: asyncio.Lock) -> None:
        self._order = order
        self._tasks = tasks
        self._commands = commands
        self._terminal: UserTerminal | None = None  # of this client's latest command

    @served
    async def shell(self, command: str, *, size: tuple[int, int] | None) -> str:
        terminal = self._terminal = UserTerminal(*size) if size else None
        async with self._order:
            pass  # a rewind under way has restored its files now
        try:
            return await self._commands.run_for_user(command, terminal)
        finally:
            if terminal:
                terminal.close()

    @served
    async def shell_input(self, keys: bytes) -> None:
        if self._terminal:
            self._terminal.send(keys)

    @served
    async def shell_resize(self, size: tuple[int, int]) -> None:
        if self._terminal:
            self._terminal.resize(*size)

    @served
    async def shell_screen(self) -> bytes:
        return await self._terminal.drawn() if self._terminal else b""

    @served
    async def stop_task(self, id: str) -> None:
        await self._tasks.stop(id, "the user stopped it")

    @served
    async def task_output(self, id: str) -> str:
        return await self._tasks.output(id)
