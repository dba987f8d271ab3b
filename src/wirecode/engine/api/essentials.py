"""The few handlers that every run calls. The others, in `table.py`, load when one is called."""

from collections.abc import Callable

from wirecode.core import records as r
from wirecode.engine.api.conversation import ConversationApi
from wirecode.engine.api.events import EventsApi
from wirecode.engine.session.session import Session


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
