"""Commands that move between sessions."""

import asyncio
import time

from wirecode.core.errors import WirecodeError
from wirecode.core.figures import dotted, span
from wirecode.core.text import counted
from wirecode.core.views import SessionInfo
from wirecode.tui import blocks, style
from wirecode.tui.actions import engine
from wirecode.tui.actions.previews import browse
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Choice, Menu

FIRST_LISTED = 50  # sessions that the picker opens with, while the rest are read


async def switch(scope: ActionScope, text: str) -> None:
    id = text or await choose(scope)
    status = scope.current.status
    is_other = id and not (status and status.id.startswith(id))
    if is_other and await _may_end_tasks(scope, "Open that session"):
        await scope.current.open(id)


async def new(scope: ActionScope, _: str) -> None:
    if await _may_end_tasks(scope, "Start a new session"):
        await scope.current.open(None)


async def fork(scope: ActionScope, text: str) -> None:
    original = scope.current.session.id
    result = await engine.result_of(scope, f"/fork {text}")
    await scope.current.open(result.session)
    scope.scrollback.announce(f"This is a fork. /sessions {original} goes back.")
    if where := result.data.get("worktree"):
        scope.scrollback.note(where, str)


async def leave(scope: ActionScope, _: str) -> None:
    if await _may_end_tasks(scope, "Leave"):
        scope.jobs.quit()


async def _may_end_tasks(scope: ActionScope, action: str) -> bool:
    if not (tasks := scope.current.tasks_ending_with_us):
        return True
    names = style.label(", ".join(task.description for task in tasks))
    title = f"{action}, and stop {counted(len(tasks), 'background task')}?"
    return await scope.dialogs.choose(Menu(title, [("Yes", names), ("No", "")])) == 0


async def choose(scope: ActionScope) -> str | None:
    """The id of a session that the user picks."""
    everywhere = False
    while True:
        with scope.dialogs.waiting("Listing sessions"):
            found = await scope.harness.list_sessions(everywhere=everywhere, limit=FIRST_LISTED)
        if not found and everywhere:
            raise WirecodeError("NO_SESSION", "There is no session to resume yet.")
        match await _pick(scope, found, everywhere) if found else ("tab", None):
            case "tab", _:
                everywhere = not everywhere
            case "ctrl-x", SessionInfo() as session:
                await _delete(scope, session)
            case _, picked:
                return picked.id if picked else None


async def _pick(
    scope: ActionScope, found: list[SessionInfo], everywhere: bool
) -> tuple[str | None, SessionInfo | None]:
    """The key that closed the picker, and the session that it was on."""

    def choices() -> list[Choice]:
        return [(each.title, _facts(each, everywhere)) for each in found]

    async def list_the_rest() -> None:
        every = await scope.harness.list_sessions(everywhere=everywhere)
        shown = {each.id for each in found}
        found.extend(each for each in every if each.id not in shown)
        menu.offer(choices())
        menu.nothing = Menu.nothing

    async def preview(selected: int) -> style.Block:
        width, _ = scope.screen.size
        return await asyncio.to_thread(_ending, found[selected], width)

    title = f"Resume a session of {'any' if everywhere else 'this'} folder"
    menu = Menu(title, choices(), search=True)
    menu.exits += ["tab", "ctrl-x"]
    menu.hint = dotted(menu.hint, f"Tab {'this' if everywhere else 'any'} folder", "Ctrl-X deletes")
    menu.nothing = "Still looking…"
    listing = scope.jobs.spawn(list_the_rest())
    chosen = await browse(scope, menu, preview)
    listing.cancel()
    return menu.exit, None if chosen is None else found[chosen]


def _facts(info: SessionInfo, with_folder: bool) -> str:
    return dotted(
        f"{span(time.time() - info.updated_at / 1000)} ago",
        counted(info.turns, "turn"),
        "unfinished" if info.pending else None,
        info.work_dir if with_folder else None,
        info.id,
    )


def _ending(info: SessionInfo, width: int) -> style.Block:
    prompt = style.bold(f"❯ {style.label(info.last_prompt)}")
    rows = [prompt, *blocks.markdown(info.last_answer, width - 4)]
    return lambda _: [style.dim("  │ ") + row for row in rows]


async def _delete(scope: ActionScope, session: SessionInfo) -> None:
    choices = [("No", ""), ("Yes", "with its checkpoints, for good")]
    if await scope.dialogs.choose(Menu(f'Delete "{style.label(session.title, 60)}"?', choices)):
        try:
            warning = await scope.harness.delete_session(session.id)
            scope.scrollback.note(f"Deleted {session.id}. {warning}".strip())
        except (WirecodeError, OSError) as error:
            scope.scrollback.fail(error)
