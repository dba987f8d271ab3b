"""The repeat breaker: steps that recur with unchanged results draw a nudge, then stop the turn."""

from wirecode.engine.feature import Feature
from wirecode.features.repeats.logic import Repeats

FEATURE = Feature(logic=Repeats())
