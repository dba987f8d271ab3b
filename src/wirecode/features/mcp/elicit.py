"""A server's request for input, put to the user as questions."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from wirecode.core.records import Option, Question
from wirecode.features.mcp.catalog import problems
from wirecode.llm.messages import Json

Ask = Callable[[Sequence[Question]], Awaitable[Sequence[str] | None]]

ATTEMPTS = 3
SKIP = "(skip)"


async def fill(server: str, request: Json, ask: Ask) -> Json:
    """The `ElicitResult`. An answer that the form does not allow is asked for again."""
    intro = f"MCP server {server} asks: {request['message']}\n"
    schema = request.get("requestedSchema", {})
    fields: dict[str, Json] = schema.get("properties", {})
    if not fields:  # a plain confirmation, or a page for the user to visit
        text = (intro + request.get("url", "")).strip()
        answers = await ask([Question(text, server, (Option("Accept"), Option("Decline")))])
        if not answers:
            return {"action": "cancel"}
        if answers[0].lower() not in ("accept", "yes", "y"):
            return {"action": "decline"}
        return {"action": "accept", "content": None if "url" in request else {}}
    content: Json = {}
    wrong: dict[str, str | None] = dict.fromkeys(fields)
    for _ in range(ATTEMPTS):
        questions: list[Question] = []
        for name, problem in wrong.items():
            field = fields[name]
            about = ": ".join(filter(None, [field.get("title", name), field.get("description")]))
            options = [Option(label) for label in _choices(field)]
            if "default" in field or name not in schema.get("required", ()):
                default = f"use {field['default']}" if "default" in field else ""
                options.append(Option(SKIP, default))
            text = about if questions else intro + about
            if problem:
                text += f" ({problem})"
            questions.append(
                Question(
                    question=text,
                    header=server,
                    options=tuple(options),
                    multi_select=field.get("type") == "array",
                )
            )
        if (answers := await ask(questions)) is None:
            break
        for name, answer in zip(list(wrong), answers, strict=True):
            field = fields[name]
            skipped = answer.strip() in ("", SKIP)
            value = field.get("default") if skipped else _value(field, answer.strip())
            if value is not None:
                content[name] = value
                wrong[name] = problems(field, value)
            else:
                content.pop(name, None)
                wrong[name] = "required" if name in schema.get("required", ()) else None
        if not (wrong := {name: problem for name, problem in wrong.items() if problem}):
            return {"action": "accept", "content": content}
    return {"action": "cancel"}


def _choices(field: Json) -> Json:
    """Values by the label that the user sees."""
    field = field.get("items", field)
    if field.get("type") == "boolean":
        return {"Yes": True, "No": False}
    if titled := field.get("oneOf") or field.get("anyOf"):
        return {
            str(one.get("title", one["const"])): one["const"] for one in titled if "const" in one
        }
    values = field.get("enum", ())
    return dict(zip(map(str, field.get("enumNames", values)), values, strict=False))


def _value(field: Json, answer: str) -> object:
    if field.get("type") == "array":
        return [_value(field.get("items", {}), part.strip()) for part in answer.split(",")]
    choices = _choices(field)
    if (label := answer if answer in choices else answer.capitalize()) in choices:
        return choices[label]
    if field.get("type") in ("number", "integer", "boolean"):
        with suppress(ValueError):
            return json.loads(answer)
    return answer
