"""What a kernel command can do: the same as the client that sent it."""

from msgspec import Struct

from wirecode.engine.api.conversation import ConversationApi
from wirecode.engine.api.reports import ReportsApi
from wirecode.engine.api.settings import SettingsApi
from wirecode.engine.api.undo import UndoApi
from wirecode.engine.api.work import WorkApi


class CommandScope(Struct, frozen=True, kw_only=True):
    conversation: ConversationApi
    reports: ReportsApi
    settings: SettingsApi
    undo: UndoApi
    work: WorkApi
