"""Warns when another session is working in the same folder."""

from wirecode.core.logic import Stateless
from wirecode.engine.feature import Feature, Runtime, SessionPorts


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.neighbours.runtime import Neighbours

    return Neighbours(session)


FEATURE = Feature(logic=Stateless("neighbours"), runtime=_runtime)
