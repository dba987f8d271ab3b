"""What a kernel command can do: the same as the client that sent it."""

from collections.abc import Awaitable, Callable

from msgspec import Struct

from wirecode.engine.api.app import AppApi
from wirecode.engine.api.changes import ChangesApi
from wirecode.engine.api.conversation import ConversationApi
from wirecode.engine.api.exports import ExportApi
from wirecode.engine.api.logins import LoginsApi
from wirecode.engine.api.reports import ReportsApi
from wirecode.engine.api.settings import SettingsApi
from wirecode.engine.api.undo import UndoApi
from wirecode.engine.api.work import WorkApi
from wirecode.engine.services.library import Library
from wirecode.engine.services.workspace import Workspace


class CommandScope(Struct, frozen=True, kw_only=True):
    cwd: str  # the client's, on this machine
    now: Callable[[], int]
    notice: Callable[[str], None]  # tells the user something before the command has ended
    ask_aside: Callable[[str], Awaitable[str]]
    reload: Callable[[], Awaitable[list[str]]]  # returns the warnings
    workspace: Workspace
    library: Library
    app: AppApi
    changes: ChangesApi
    conversation: ConversationApi
    exports: ExportApi
    logins: LoginsApi
    reports: ReportsApi
    settings: SettingsApi
    undo: UndoApi
    work: WorkApi
