"""The few handlers that a start calls. The others, in `table.py`, load when one is called."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from wirecode.core import records as r
from wirecode.engine.api.conversation import ConversationApi
from wirecode.engine.api.events import EventsApi
from wirecode.engine.session.session import Session

if TYPE_CHECKING:
    from wirecode.engine.api.reports import ReportsApi


def conversation_of(session: Session, attendance: Callable[[], r.Attendance]) -> ConversationApi:
    return ConversationApi(
        driver=session.main.driver,
        queue=session.queue,
        lifecycle=session.lifecycle,
        features=session.around.logic,
        runtimes=session.runtimes,
        last_seq=lambda: session.log.seq,
        attendance=attendance,
    )


def events_of(session: Session) -> EventsApi:
    return EventsApi(session.streams)


def reports_of(session: Session) -> "ReportsApi":
    """For the terminal UI. Print mode does without."""
    from wirecode.engine.api.reports import ReportsApi

    around = session.around
    return ReportsApi(
        session.id,
        session.main,
        agents=session.agents,
        log=session.log,
        tasks=lambda: session.workers.tasks.listing(),
        workspace=around.workspace,
        library=around.library,
        rules=around.targets.rules,
    )
