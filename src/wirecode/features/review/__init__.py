"""Review: a read-only subagent studies some changes, and reports faults with path and line."""

from wirecode.core.logic import Stateless
from wirecode.engine.feature import Feature, Runtime, SessionPorts


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.review.runtime import Reviews

    return Reviews(session)


FEATURE = Feature(
    logic=Stateless("review"), runtime=_runtime, idle=lambda session: not session.main.assignments
)
