"""Gives an agent the instructions for a part of the project when it first works there."""

from wirecode.engine.feature import Feature, Runtime, SessionPorts
from wirecode.features.nearby.logic import NEARBY


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.nearby.runtime import NearbyInstructions

    return NearbyInstructions(session)


FEATURE = Feature(logic=NEARBY, runtime=_runtime)
