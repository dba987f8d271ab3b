"""Showing the session in a browser, while the terminal stays on it."""

from wirecode.core.errors import WirecodeError
from wirecode.sdk.browser import open_page
from wirecode.sdk.harness import Harness
from wirecode.tui.actions import detach
from wirecode.tui.actions.scope import ActionScope
from wirecode.web.folder import Folder
from wirecode.web.running import find_or_start


async def web(scope: ActionScope, _: str) -> None:
    harness = scope.harness
    if harness.home != Harness().home:
        raise WirecodeError("USAGE", "For the demo in a browser, run `wirecode demo --web`.")
    id = scope.current.session.id if scope.current.status else ""
    moves = bool(id) and not harness.connected  # only the server's sessions can be shared
    if moves and not await detach.may_move(scope):
        return
    with scope.dialogs.waiting("Starting the web client"):
        address = await find_or_start(harness.home, harness.cwd, scope.env)
    if moves:
        await detach.move(scope)
    if scope.jobs.detached:
        # The link comes after the move, which prints the conversation again.
        scope.jobs.next_command = ["attach", id, "--web"]
        scope.jobs.quit()
        return
    link = address.link(Folder(harness.home).token(), id)
    # In one piece, so that the terminal can open or copy it.
    scope.scrollback.add(lambda _: ["", "In a browser:", link])
    open_page(link, harness.home)
