"""The features that sessions run with, in the order in which they have their say."""

from functools import cache
from importlib import import_module

from wirecode.core.logic import Features, Logic
from wirecode.engine.feature import Feature, Runtime, SessionPorts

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
)


class _Structured(Logic[None]):
    name = "structured"
    initial = None


def _answer_check(session: SessionPorts) -> Runtime | None:
    if session.options.output_schema is None and session.main.terms.output_schema is None:
        return None
    from wirecode.features.structured import AnswerCheck

    return AnswerCheck(session)


class _Review(Logic[None]):
    name = "review"
    initial = None


def _reviews(session: SessionPorts) -> Runtime:
    from wirecode.features.review.runtime import Reviews

    return Reviews(session)


REVIEW = Feature(logic=_Review(), runtime=_reviews, idle=lambda it: not it.main.assignments)

# It comes last, since only an answer that no other feature objects to is final.
STRUCTURED = Feature(logic=_Structured(), runtime=_answer_check)


def features() -> list[Feature]:
    named = [import_module(f"wirecode.features.{name}").FEATURE for name in NAMES]
    return [*named, REVIEW, STRUCTURED]


@cache
def logic() -> Features:
    """Their pure halves, for whoever reads a log without an engine."""
    return Features(feature.logic for feature in features())
