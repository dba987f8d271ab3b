"""The list of stored sessions, for a command that would take longer to start an engine."""

from itertools import islice

from wirecode.core.views import SessionInfo
from wirecode.features import table
from wirecode.journal import catalog


def stored_sessions(home: str, cwd: str | None, limit: int | None) -> list[SessionInfo]:
    """Of one folder or, for None, of all; the latest first."""
    return list(islice(catalog.sessions(home, cwd, table.logic()), limit))
