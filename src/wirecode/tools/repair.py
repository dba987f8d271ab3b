"""Arguments brought into line with a JSON Schema, wherever it allows one reading only.

What cannot be repaired is left as it is, for the tool's own check to name.
"""

import json
import math
import re
from contextlib import suppress
from typing import Any

from wirecode.llm.messages import Json
from wirecode.tools import loose_json
from wirecode.tools.base import Dialect

_ENVELOPES = ("arguments", "args", "parameters", "params", "input", "tool_input")
_DOCUMENTS = ("content", "body", "data", "json", "payload")  # strings that may well hold JSON
_TYPES: dict[type, set[str]] = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}
_ANY = set[str]().union(*_TYPES.values())


def folded(name: str) -> str:
    """A name without its case and separators. One letter keeps its case, as -c is not -C."""
    letters = re.sub(r"[\s_.:/-]+", "", name)
    return letters.lower() if len(letters) > 1 else letters


def unwrap(arguments: Json, schema: Json, tool: str) -> Json:
    """The arguments out of an envelope such as `{"name": tool, "arguments": {...}}`."""
    known = schema.get("properties") or {}
    keys = [key for key in arguments if (key, arguments[key]) != ("name", tool)]
    if not known or _is_open(schema):  # any name may then be an argument
        return arguments
    if len(keys) != 1 or keys[0] not in _ENVELOPES or keys[0] in known:
        return arguments
    inner = _decoded(arguments[keys[0]], {"object"})
    return inner if isinstance(inner, dict) else arguments


def repair(arguments: Json, schema: Json, dialect: Dialect) -> Json:
    """Raises ValueError if two spellings of one field disagree."""
    foreign = {name: {"type": kind} for name, kind in dialect.foreign.items()}
    properties = foreign | (schema.get("properties") or {})
    return _object(arguments, schema | {"properties": properties}, dialect)


def _object(value: Json, shape: Json, dialect: Dialect) -> Json:
    properties = shape.get("properties") or {}
    required = shape.get("required") or ()
    has_slips = not (value.keys() <= properties.keys() or _is_open(shape))
    spellings = _spellings(properties, dialect) if has_slips else {}
    repaired: Json = {}
    written: dict[str, str] = {}
    for key, item in value.items():
        name = key if key in properties else spellings.get(folded(key), key)
        if name not in properties and folded(key) in map(folded, dialect.ignored):
            continue
        inner = properties.get(name, shape.get("additionalProperties"))
        if name not in required and _is_refused_blank(item, inner):
            continue
        item = _value(item, inner, name, dialect=dialect)
        if repaired.get(name) in (None, ""):
            repaired[name] = item
            written[name] = key
        elif item not in (None, "", repaired[name]):
            raise ValueError(f"`{written[name]}` and `{key}` both mean `{name}`, but differ")
    return repaired


def _is_open(shape: Json) -> bool:
    """Whether the schema asks for names of the caller's own, which are then no slips."""
    return bool(shape.get("additionalProperties") or shape.get("patternProperties"))


def _spellings(properties: Json, dialect: Dialect) -> dict[str, str]:
    """Each folded spelling that stands for exactly one property."""
    meanings: dict[str, set[str]] = {}
    for name in properties:
        for spelling in (name, *dialect.fields.get(name, ())):
            meanings.setdefault(folded(spelling), set()).add(name)
    return {spelling: names.pop() for spelling, names in meanings.items() if len(names) == 1}


def _branches(shape: Any) -> list[Json]:
    """The alternatives that a schema allows, each with the keywords that they share."""
    if not isinstance(shape, dict):
        return [{}]
    if not (choices := shape.get("anyOf") or shape.get("oneOf")):
        return [shape]
    shared = {key: value for key, value in shape.items() if key not in ("anyOf", "oneOf")}
    return [shared | branch for choice in choices for branch in _branches(choice)]


def _types(branch: Json) -> set[str]:
    if kind := branch.get("type"):
        return {kind} if isinstance(kind, str) else set(kind)
    if "enum" in branch:
        return {kind for choice in branch["enum"] for kind in _TYPES[type(choice)]}
    return _ANY


def _fitting(value: Any, shape: Any) -> list[Json]:
    return [branch for branch in _branches(shape) if _TYPES[type(value)] & _types(branch)]


def _is_refused_blank(value: Any, shape: Any) -> bool:
    """Some models fill in every optional argument, with null or the like."""
    if value not in (None, "", []):
        return False
    return all(_refuses(branch, value) for branch in _fitting(value, shape))


def _refuses(branch: Json, blank: Any) -> bool:
    if blank not in branch.get("enum", [blank]):
        return True
    if blank == "":
        with suppress(re.error):
            return bool(branch.get("minLength")) or not re.search(branch.get("pattern", ""), "")
    return blank == [] and bool(branch.get("minItems"))


def _value(value: Any, shape: Any, name: str, dialect: Dialect) -> Any:
    if not (fitting := _fitting(value, shape)):
        value = _convert(value, shape, name)
        fitting = _fitting(value, shape)
    if len(fitting) != 1:
        return value
    (branch,) = fitting
    if isinstance(value, dict):
        return _object(value, branch, dialect)
    if isinstance(value, list) and "prefixItems" not in branch:
        return [_value(item, branch.get("items"), name, dialect=dialect) for item in value]
    if isinstance(value, str) and value not in branch.get("enum", [value]):
        choices: Json = {choice: {} for choice in branch["enum"] if isinstance(choice, str)}
        spellings = _spellings(choices, Dialect(fields=dialect.values))
        return spellings.get(folded(value.strip('"')), value)
    return value


def _convert(value: Any, shape: Any, name: str) -> Any:
    """A value of a type that `shape` refuses, as one of a type that it takes, if that is plain."""
    branches = _branches(shape)
    wanted = set[str]().union(*map(_types, branches)) - {"null"}
    decoded = _decoded(value, wanted)
    if _TYPES[type(decoded)] & wanted:
        return decoded
    if wanted == {"boolean"} and decoded in (0, 1):
        return bool(decoded)
    if wanted == {"array"} and _is_one_item(decoded):
        return [decoded]
    if wanted == {"string"} and type(value) is int:
        return str(value)
    if wanted == {"string"} and isinstance(value, dict | list):
        # A list of strings could as well be the document's lines.
        lines = isinstance(value, list) and all(isinstance(item, str) for item in value)
        if "json" in str(shape).lower() or (name in _DOCUMENTS and not lines):
            return json.dumps(value, indent=2, ensure_ascii=False)
    return value


def _decoded(value: Any, wanted: set[str]) -> Any:
    """What a string encodes, if that is wanted or is an object; a whole number as an integer."""
    inner = value
    for _ in range(loose_json.MAX_ENCODINGS):
        if isinstance(inner, str):
            truth = inner.strip().lower()
            with suppress(ValueError):
                inner = loose_json.loads(truth if truth in ("true", "false") else inner)
    if isinstance(inner, float) and not math.isfinite(inner):
        return value
    if isinstance(inner, float) and inner.is_integer() and "integer" in wanted:
        return int(inner)
    return inner if _TYPES[type(inner)] & (wanted | {"object"}) else value


def _is_one_item(value: Any) -> bool:
    """Text with a comma, a space or a bracket in it may be a list that is written another way."""
    if isinstance(value, str):
        return bool(re.fullmatch(r"[^\s,;\[\]{}]+", value))
    return value is not None
