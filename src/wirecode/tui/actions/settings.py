"""Settings whose value is typed in a panel when the command gives none."""

from wirecode.core.views import Choice
from wirecode.tui.actions import engine, setup
from wirecode.tui.actions.scope import ActionScope

ADD_MODEL = Choice("Add a model…", "/model")


async def model(scope: ActionScope, name: str) -> None:
    if scope.current.status is None:
        await setup.first_launch(scope, None)
    elif command := f"/model {name}" if name else await _pick_model(scope):
        before = (await scope.current.session.status()).model
        await engine.run(scope, command)
        if (await scope.current.session.status()).model != before:
            await engine.run(scope, "/model --default")


async def _pick_model(scope: ActionScope) -> str | None:
    """The command that switches to it."""
    known = await engine.result_of(scope, "/model")
    choice = await engine.pick(scope, known.title, [*known.choices, ADD_MODEL])
    if choice is ADD_MODEL:
        alias = await setup.add_model(scope)
        return f"/model {alias}" if alias else None
    return choice.command if choice else None


async def title(scope: ActionScope, text: str) -> None:
    status = await scope.current.session.status()
    if name := text or await scope.dialogs.enter("This session's title", status.title):
        await engine.run(scope, f"/title {name}")


async def add_dir(scope: ActionScope, text: str) -> None:
    if path := text or await scope.dialogs.enter("Which folder?"):
        await engine.run(scope, f"/add-dir {path}")
