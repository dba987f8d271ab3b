"""The way in and the way out. However the UI ends, the terminal is left as it was found."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from wirecode.cli import pack
from wirecode.cli.signals import on_signal
from wirecode.core.errors import WirecodeError
from wirecode.sdk.harness import Harness
from wirecode.tui import early
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.ui import HUNG_UP, Ui

LAUNCHED = "launched"  # a file in the home, once the first launch has made its offer


class _Notes(logging.Handler):
    """Keeps what libraries log from being written across the live region."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        self._warn(self.format(record))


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
    ui = Ui(harness, options, os.environ)
    for number in (signal.SIGTERM, signal.SIGHUP):
        on_signal(number, ui.jobs.quit, 128 + number)
    # While an editor has the terminal, Ctrl-C is the editor's.
    on_signal(signal.SIGINT, lambda: ui.jobs.quit(130) if ui.screen.ours else None)
    on_signal(signal.SIGWINCH, ui.resized)
    logging.captureWarnings(True)
    logging.root.addHandler(notes := _Notes(ui.scrollback.warn))
    ui.screen.enter()
    try:
        ui.frames.draw([early.HEADER])
        if banner:
            ui.scrollback.note(banner, str)
        ui.jobs.spawn(ui.frames.run())
        ui.jobs.spawn(_start(ui, id, pick, prompt, is_demo=bool(banner)))
        outcome = await ui.jobs.ended
        if ui.jobs.outlasting and outcome == HUNG_UP:
            await asyncio.wait([ui.jobs.outlasting])
        ui.draft.history.add(ui.draft.editor.value)  # a draft is work too
        status = ui.current.status
        # The demo keeps no session.
        if status and status.title and not (banner or ui.jobs.next_command):
            command = "attach" if harness.connected or ui.jobs.detached else "-S"
            ui.scrollback.note(f"To go on: wirecode {command} {status.id}")
    finally:
        try:
            await ui.jobs.close()
            await ui.frames.finish()
        finally:
            ui.screen.leave()
            logging.root.removeHandler(notes)
    if words := ui.jobs.next_command:
        os.execv(sys.executable, [sys.executable, "-E", "-P", "-m", "wirecode", *words])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def _start(ui: Ui, id: str | None, pick: bool, prompt: str, *, is_demo: bool) -> None:
    home = ui.scope.harness.home
    ui.current.is_awaited |= bool(prompt)
    is_first = not (is_demo or os.path.exists(f"{home}/{LAUNCHED}"))
    has_config = is_first and os.path.exists(f"{home}/config.toml")
    try:
        if pick:
            from wirecode.tui.actions.sessions import choose

            if (id := await choose(ui.scope)) is None:
                return ui.jobs.quit()
        project = await ui.scope.harness.project(ssh=ui.current.options.get("ssh", ""))
        if project.needs_trust:
            from wirecode.tui.actions.setup import ask_trust

            await ask_trust(ui.scope, project)
        await _open(ui.scope, id)
        if is_first and id is None and ui.current.status:
            from wirecode.tui.actions.setup import offer_sandbox

            await offer_sandbox(ui.scope, f"{home}/{LAUNCHED}", may_ask=not has_config)
    except (WirecodeError, OSError) as error:
        return ui.jobs.quit(error)
    pack.renew()  # a UI may stay open for days, and the next one should not wait for its end
    ui.current.started.set()
    return await ui.sender.send(prompt) if prompt else None


async def _open(scope: ActionScope, id: str | None) -> None:
    try:
        await scope.current.open(id)
    except WirecodeError as error:
        if error.code != "NO_MODEL":
            raise
        from wirecode.tui.actions.setup import first_launch

        await first_launch(scope, id)
