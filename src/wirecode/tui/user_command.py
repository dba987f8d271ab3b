"""A `!command`, which has a terminal: it gets the keys, and the whole screen if it asks."""

from wirecode.core.errors import WirecodeError
from wirecode.sdk.session import Session
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.keys import Key

_SPELLINGS = {
    "enter": "\r",
    "tab": "\t",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "delete": "\x1b[3~",
} | {f"ctrl-{chr(code + 96)}": chr(code) for code in range(1, 26)}


class UserCommand:
    """One runs at a time. What is typed for it reaches neither the draft nor the history."""

    def __init__(self, scope: ActionScope) -> None:
        self._scope = scope
        self._session: Session | None = None  # while a command runs in it
        self._wants_keys = False

    @property
    def listens(self) -> bool:
        return self._wants_keys and self._scope.current.transcript.cards.shell_runs

    async def run(self, command: str) -> None:
        if self._session:
            raise WirecodeError("BUSY", "Your last command is still running. Esc stops it.")
        session = self._session = self._scope.current.session
        self._wants_keys = True
        columns, rows = self._scope.screen.size
        following = self._scope.jobs.spawn(self._follow_screen(session))  # after the call below
        try:
            with self._scope.dialogs.waiting("Running your command"):
                await session.shell(command, size=(columns, rows))
            await following
        finally:
            following.cancel()
            self._session = None
            self._wants_keys = False

    def press(self, key: Key) -> None:
        if key.name == "ctrl-b":
            self._wants_keys = False
        elif typed := key.text or _SPELLINGS.get(key.name):
            self._send(typed.encode(errors="replace"))

    def resize(self) -> None:
        if self._session:
            self._scope.jobs.spawn(self._session.shell_resize(self._scope.screen.size))

    def _send(self, keys: bytes) -> None:
        if self._session:
            self._scope.jobs.spawn(self._session.shell_input(keys))

    async def _follow_screen(self, session: Session) -> None:
        while drawn := await session.shell_screen():
            with self._scope.screen.lent(self._send) as draw:
                while drawn:
                    draw(drawn)
                    drawn = await session.shell_screen()
            self._scope.dialogs.redraw()
