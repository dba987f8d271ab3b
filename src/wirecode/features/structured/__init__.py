"""Structured output: a turn completes only with an answer that fits the run's JSON Schema."""

from wirecode.core.logic import Stateless
from wirecode.engine.feature import Feature, Runtime, SessionPorts


def _runtime(session: SessionPorts) -> Runtime | None:
    if session.options.output_schema is None and session.main.terms.output_schema is None:
        return None
    from wirecode.features.structured.runtime import AnswerCheck

    return AnswerCheck(session)


FEATURE = Feature(logic=Stateless("structured"), runtime=_runtime)
