"""What becomes of a line that the user sends: a command, a `!command` or a prompt."""

from importlib import import_module

from wirecode.core.errors import WirecodeError
from wirecode.core.views import Queued
from wirecode.tui import commands, other_commands
from wirecode.tui.actions import engine
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.attachments import PastedImages, files_in
from wirecode.tui.user_command import UserCommand


class Sender:
    """A line that is refused goes back to the draft, unless it was a command that ran."""

    def __init__(self, scope: ActionScope) -> None:
        self._scope = scope
        self._current = scope.current
        self.images = PastedImages()
        self.user_command = UserCommand(scope)

    async def send(self, text: str, *, steer: bool = False) -> None:
        self._current.is_awaited = True
        await self._current.started.wait()
        if text.startswith("/") and await self._run_command(text):
            return
        try:
            session = self._current.session
            if text.startswith("/"):
                other_commands.refuse(text.split()[0], self._current.commands)
            if text.startswith("!") and text[1:].strip():
                await self.user_command.run(text[1:].strip())
            elif not (text.startswith("/") and await engine.run(self._scope, text)):
                send = session.steer if steer else session.prompt
                await send(text, files=files_in(text), images=self.images.of(text))
        except WirecodeError:
            self._scope.restore_draft(text)
            raise

    def is_command(self, word: str) -> bool:
        return commands.find(commands.with_own(self._current.commands), word) is not None

    async def steer_with(self, queue: list[Queued]) -> None:
        for item in queue:
            if not item.steers and await self._current.session.unqueue(item.id):
                await self.send(item.text, steer=True)

    async def take_back(self, item: Queued) -> None:
        if await self._current.session.unqueue(item.id):
            self._scope.restore_draft(item.text)

    async def _run_command(self, text: str) -> bool:
        """False if `text` names no command that we know of. The engine then has the last word."""
        word, *argument = text.split(None, 1)
        if not (self._current.commands or commands.find(commands.OWN, word)):
            await self._current.fetch_commands()
        command = commands.find(commands.with_own(self._current.commands), word)
        if command is None:
            return False
        if action := commands.ACTIONS.get(command.name):
            module, function = action.split(".")
            handler = getattr(import_module(f"wirecode.tui.actions.{module}"), function)
            await handler(self._scope, "".join(argument).strip())
        else:
            await engine.run(self._scope, text)
        return True
