"""Leaving the terminal while the work goes on."""

import asyncio

from wirecode.core.text import counted
from wirecode.sdk import handover
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Menu

NOTICE_AFTER_S = 0.5
WAITING = "Detaching as soon as the running call has ended. You can close this terminal now."


async def detach(scope: ActionScope, _: str) -> None:
    status = await scope.current.session.status()
    has_work = any(task.status == "running" for task in status.tasks) or scope.current.working
    if scope.harness.connected or not (has_work or status.busy):
        scope.jobs.quit()
    elif await may_move(scope):
        await move(scope)
        if scope.jobs.detached:
            scope.jobs.quit()


async def may_move(scope: ActionScope) -> bool:
    """Asks, if that would end background commands."""
    status = await scope.current.session.status()
    commands = [task for task in status.tasks if task.status == "running" and task.kind != "agent"]
    if not commands:
        return True
    title = f"{counted(len(commands), 'background command')} cannot move to the server."
    listed = ", ".join(task.description for task in commands)
    return await scope.dialogs.choose(Menu(title, [("Stay", ""), ("Stop and detach", listed)])) == 1


async def move(scope: ActionScope) -> None:
    """From here on, losing the terminal does not end the process before the server has the work."""
    current = scope.current
    options = current.options | {"approvals": True, "questions": True}
    released = asyncio.Event()
    moving = asyncio.create_task(handover.to_server(current.session, options, released.set))
    scope.jobs.outlasting = moving
    try:
        await asyncio.wait([moving], timeout=NOTICE_AFTER_S)
        if not (moving.done() or released.is_set()):
            scope.scrollback.note(WAITING, str)
        with scope.dialogs.waiting("Detaching"):
            await asyncio.shield(moving)
    except asyncio.CancelledError:  # the user has ended the UI instead
        if not released.is_set():
            moving.cancel()
        await asyncio.wait([moving])
        raise
    except Exception as error:
        scope.jobs.outlasting = None
        if not released.is_set():
            raise
        return scope.jobs.quit(error)
    scope.jobs.detached = True
    return None
