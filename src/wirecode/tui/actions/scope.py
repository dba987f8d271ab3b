"""What a command or a key may use."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from wirecode.sdk.harness import Harness
from wirecode.tui.current import CurrentSession
from wirecode.tui.dialogs import Dialogs
from wirecode.tui.jobs import UiJobs
from wirecode.tui.screen import Screen
from wirecode.tui.scrollback import Scrollback


class ActionScope(Struct, frozen=True, kw_only=True):
    harness: Harness
    env: Mapping[str, str]
    current: CurrentSession
    dialogs: Dialogs
    scrollback: Scrollback
    screen: Screen
    jobs: UiJobs
    restore_draft: Callable[[str], None]
    drop_restored_draft: Callable[[], None]
