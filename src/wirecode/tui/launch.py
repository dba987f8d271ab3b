"""The way in and the way out. However the UI ends, the terminal is left as it was found."""

import asyncio
import logging
import os
import signal
import sys
from typing import Any

from wirecode import __version__
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness
from wirecode.tui import ink
from wirecode.tui.ui import Ui


class _Notes(logging.Handler):
    """Keeps what libraries log from being written across the live region."""

    def __init__(self, ui: Ui) -> None:
        super().__init__(logging.WARNING)
        self._ui = ui

    def emit(self, record: logging.LogRecord) -> None:
        self._ui.transcript.note(self.format(record), ink.yellow, "! ")


async def launch(
    harness: Harness,
    id: str | None,
    options: dict[str, Any],
    *,
    pick: bool = False,
    prompt: str = "",
    banner: str = "",
) -> int:
    """`id` is None for a new session and "" for this folder's latest; `pick` asks which."""
    ui, loop = Ui(harness, options, os.environ), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, ui.quit, 128 + number)
    # While an editor has the terminal, Ctrl-C is the editor's.
    loop.add_signal_handler(signal.SIGINT, lambda: ui.quit(130) if ui.screen.ours else None)
    loop.add_signal_handler(signal.SIGWINCH, ui.refresh)
    logging.captureWarnings(True)
    logging.root.addHandler(notes := _Notes(ui))
    ui.screen.enter()
    try:
        ui.draw([f"{ink.accent('Wirecode')} {ink.dim(f'{__version__} · /help lists the keys')}"])
        if banner:
            ui.transcript.note(banner, str)
        ui.spawn(ui.paint())
        ui.spawn(_start(ui, id, pick, prompt))
        outcome = await ui.ended
        ui.input.history.add(ui.input.editor.value)  # a draft is work too
        if ui.status and ui.status.title and not banner:  # the demo keeps no session
            command = "attach" if harness.connected else "-S"
            ui.transcript.note(f"To go on: wirecode {command} {ui.status.id}")
    finally:
        try:
            await ui.close()
        finally:
            ui.screen.leave()
            logging.root.removeHandler(notes)
    if ui.wants_demo:
        os.execv(sys.executable, [sys.executable, "-E", "-P", "-m", "wirecode", "demo"])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def _start(ui: Ui, id: str | None, pick: bool, prompt: str) -> None:
    try:
        if pick:
            from wirecode.tui.actions.sessions import choose

            if (id := await choose(ui)) is None:
                return ui.quit()
        project = await ui.harness.project(ssh=ui.options.get("ssh", ""))
        if project.needs_trust:
            from wirecode.tui.actions.setup import ask_trust

            await ask_trust(ui, project)
        await _open(ui, id)
    except (WirecodeError, OSError) as error:
        return ui.quit(error)
    ui.started.set()
    return await ui.input.submit(prompt) if prompt else None


async def _open(ui: Ui, id: str | None) -> None:
    try:
        await ui.open(id)
    except WirecodeError as error:
        if error.code != "NO_MODEL":
            raise
        from wirecode.tui.actions.setup import first_launch

        await first_launch(ui, id)
