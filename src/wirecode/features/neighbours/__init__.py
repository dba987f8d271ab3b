"""Warns when another session is working in the same folder."""

from wirecode.core.logic import Logic
from wirecode.engine.feature import Feature, Runtime, SessionPorts


class _Stateless(Logic[None]):
    name = "neighbours"
    initial = None


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.neighbours.runtime import Neighbours

    return Neighbours(session)


FEATURE = Feature(logic=_Stateless(), runtime=_runtime)
