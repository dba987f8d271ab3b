"""The features that sessions run with, in the order in which they have their say."""

from functools import cache
from importlib import import_module

from wirecode.core.logic import Features
from wirecode.engine.feature import Feature

NAMES = (
    "hooks.claude",
    "hooks",
    "repeats",
    "todos",
    "plan",
    "goals",
    "swarm",
    "schedules",
    "mcp",
    "neighbours",
    "nearby",
    "extensions",
    "review",
    "guided",  # after those that tell the model something before a step
    "structured",  # last, since only an answer that no other feature objects to is final
)


def features() -> list[Feature]:
    return [import_module(f"wirecode.features.{name}").FEATURE for name in NAMES]


@cache
def logic() -> Features:
    """Their pure halves, for whoever reads a log without an engine."""
    return Features(feature.logic for feature in features())
