"""The check of the main agent's answer, and what the model is told when it does not fit."""

from itertools import islice
from typing import Any

import jsonschema_rs
import msgspec

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.history import last_reply
from wirecode.core.text import json_in, one_line, to_json
from wirecode.engine.feature import AgentRef, Runtime, SessionPorts

ORIGIN = "output_schema"
MOST_RETRIES = 3
MOST_PROBLEMS = 5  # that the model is told at once
LARGEST_SCHEMA = 200_000  # bytes, since each request carries it
AGAIN = (
    "Your answer cannot be used: {problem}\n"
    "Send the whole answer again, as nothing but JSON that fits the schema in the system prompt."
)


class AnswerCheck(Runtime):
    def __init__(self, session: SessionPorts) -> None:
        super().__init__(session)
        if session.options.output_schema is not None:
            _validator(session.options.output_schema)  # a wrong one must not cost a request

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.StopVerdict:
        schema = self.session.main.terms.output_schema
        if agent.id != r.MAIN or schema is None:
            return None
        try:
            value = json_in(last_reply(agent.state.branch))
            _check(value, msgspec.json.decode(schema))
        except ValueError as problem:
            if agent.state.nudges(ORIGIN) < MOST_RETRIES:
                return e.Objected(AGAIN.format(problem=problem), ORIGIN)
            tries = MOST_RETRIES + 1
            message = f"After {tries} tries the answer still does not fit the schema: {problem}"
            return r.Failure("OUTPUT_SCHEMA", one_line(message, 1000))
        return e.Checked(to_json(value).decode())


def _check(value: Any, schema: dict[str, Any]) -> None:
    problems = [
        f"at /{'/'.join(map(str, error.instance_path))}: {_short(error.message)}"
        for error in islice(_validator(schema).iter_errors(value), MOST_PROBLEMS)
    ]
    if problems:
        raise ValueError("\n".join(problems))


def _short(message: str) -> str:
    """A message begins with the value, which may be long, and ends with what is wrong."""
    return message if len(message) <= 300 else f"{message[:100]} … {message[-200:]}"


def _validator(schema: dict[str, Any]) -> jsonschema_rs.Validator:
    try:
        if len(to_json(schema)) > LARGEST_SCHEMA:
            raise ValueError(f"it is over {LARGEST_SCHEMA:,} bytes")
        return jsonschema_rs.validator_for(schema, retriever=_no_download)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        reason = one_line(str(error).partition("\n")[0], 500)
        raise WirecodeError("INVALID", f"The output schema is not valid: {reason}") from None


def _no_download(uri: str) -> dict[str, Any]:
    raise ValueError(f"it refers to {uri}, and nothing is fetched")
