"""What a server's refusals have taught, and how that changes a request. Pure, and logged.

A `field` is a path with dots, which passes through lists: `messages.reasoning_content`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wirecode.llm.messages import Json
from wirecode.llm.model import Model


class _Lesson(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class Omit(_Lesson, frozen=True, tag="omit"):
    field: str
    value: Any = None  # if set, other values are still sent


class Swap(_Lesson, frozen=True, tag="swap"):
    field: str
    value: str
    instead: str


class Rename(_Lesson, frozen=True, tag="rename"):
    field: str
    to: str


class Cap(_Lesson, frozen=True, tag="cap"):
    tokens: int
    passing: bool = False  # it follows from a balance, so it lapses with the turn


class SetOption(_Lesson, frozen=True, tag="option"):
    name: str
    value: str | bool


Lesson = Omit | Swap | Rename | Cap | SetOption


def subject(model: Model) -> str:
    """What a lesson is about: one model on one server, under any alias or effort."""
    return f"{model.name} at {model.base_url or model.type}"


def taught(model: Model, lessons: Sequence[Lesson]) -> Model:
    for lesson in lessons:
        match lesson:
            case Cap(tokens):
                model = replace(model, max_output=min(tokens, model.max_output or tokens))
            case SetOption(name, value):
                model = replace(model, options=model.options | {name: value})
    return model


def amend(fields: Json, lessons: Sequence[Lesson]) -> Json:
    """Change `fields`, which are some of a request's, in place."""
    for lesson in lessons:
        match lesson:
            case Omit(field, value):
                for holder, key in places(fields, field):
                    if value is None or holder[key] == value:
                        del holder[key]
                if fields.get(top := field.partition(".")[0]) == {}:
                    del fields[top]
            case Swap(field, value, instead):
                for holder, key in places(fields, field):
                    if holder[key] == value:
                        holder[key] = instead
            case Rename(field, to) if field in fields:
                fields[to] = fields.pop(field)
    return fields


def places(node: Any, field: str) -> Iterator[tuple[Json, str]]:
    """Each object that holds `field`, with its key there."""
    key, _, rest = field.partition(".")
    if isinstance(node, list):
        for each in node:
            yield from places(each, field)
    elif isinstance(node, dict) and key in node:
        if rest:
            yield from places(node[key], rest)
        else:
            yield node, key


def in_words(lesson: Lesson) -> str:
    """The rest of a sentence that begins with the model's name."""
    match lesson:
        case Omit(field, None):
            return f"does not take {field}, so that is left out"
        case Omit(field):
            return f"does not take this setting of {field}, so its own default applies"
        case Swap(field, value, instead):
            return f'does not take "{value}" for {field}, so "{instead}" is sent'
        case Rename(field, to):
            return f"does not take {field}, so {to} is sent"
        case Cap(tokens, True):
            return f"is short of credit, so this turn's replies are capped at {tokens:,} tokens"
        case Cap(tokens):
            return f"refused the output cap, so replies are capped at {tokens:,} tokens"
        case SetOption(name, value):
            return f"needs {name} = {str(value).lower()}, so that is set"
