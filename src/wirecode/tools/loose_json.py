"""JSON as models write it. Only mistakes that leave a single reading are forgiven."""

import json
import re
from contextlib import suppress
from typing import Any

from wirecode.llm.messages import Json

MAX_ENCODINGS = 3

_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\]|\\.)*+"?|,(?=\s*+[}\]])', re.S)
_FENCED = re.compile(r"```(?:json)?(.*)```", re.S)
_BETWEEN = re.compile(r"[\s,]*")


def arguments(text: str) -> Any:
    """A call's arguments, however many times they were encoded. Raises ValueError."""
    value = loads(text.strip() or "{}")
    for _ in range(MAX_ENCODINGS):
        if isinstance(value, str) and (not value or value.lstrip().startswith(("{", '"{'))):
            value = loads(value or "{}")
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        return value[0]
    return {} if value is None else value


def loads(text: str) -> Any:
    """Raises ValueError that says what is wrong."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    try:
        with suppress(json.JSONDecodeError):
            return _DECODER.decode(text)
        if re.match(r"[\[{\s]+'", text):
            return _python_literal(text)
        return _joined(_values(_STRING_OR_LAST_COMMA.sub(_mend, text)))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _object(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"`{key}` is given twice, with different values")
    return found


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def _mend(match: re.Match[str]) -> str:
    """Drop a trailing comma, and escape the backslashes of a string that escaped none."""
    if match[0] == ",":
        return ""
    # Beside a real escape, `\d` leaves open whether `\n` or `\b` was meant as one.
    if set(re.findall(r"\\(.)", match[0], re.S)) & set("\\/bfnrtu'\""):
        return match[0]
    return match[0].replace("\\", "\\\\")


def _values(text: str) -> list[Any]:
    values: list[Any] = []
    at = 0
    while not values or at < len(text):
        value, end = _DECODER.raw_decode(text, at)
        values.append(value)
        gap = _BETWEEN.match(text, end)
        at = gap.end() if gap else end
    return values


def _joined(values: list[Any]) -> Any:
    """Objects in a row are one if they repeat each other, or if no field is in two of them."""
    if len(values) == 1:
        return values[0]
    if not all(isinstance(value, dict) for value in values):
        raise ValueError("there is more after the first value")
    merged: Json = {}
    for value in values:
        if value != merged and value.keys() & merged.keys():
            raise ValueError("several objects are joined; make one call for each")
        merged |= value
    return merged


def _python_literal(text: str) -> Any:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="error"):  # an unknown escape, as in `_mend`
            return json.loads(json.dumps(ast.literal_eval(text)))
    except (SyntaxError, ValueError, TypeError, MemoryError):
        raise ValueError("names and strings need double quotes") from None
