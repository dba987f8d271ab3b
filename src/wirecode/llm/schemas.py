"""Tool schemas in a form that every provider accepts. One refused schema fails every request."""

from typing import Any

from wirecode.llm.messages import Json

MAX_DEPTH = 32
MAX_NODES = 10_000  # references can make a small schema expand without end

_UNIONS = ("anyOf", "oneOf", "allOf")
_DROPPED = ("$defs", "definitions", "$schema", "$id", "$ref")
_NOTES = ("description", "title", "default")
_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def portable(root: Json, typed: bool = False) -> Json:
    """`root` with references inlined, `items` on every array and a plain object at the top.

    With `typed`, every property also names a type, as Kimi demands. The result may accept more
    than `root` does; the tool still checks its own arguments.
    """
    nodes = 0

    def visit(node: Any, within: tuple[str, ...]) -> Any:
        nonlocal nodes
        if not isinstance(node, dict):
            return node
        nodes += 1
        ref = str(node.get("$ref", ""))
        if len(within) > MAX_DEPTH or nodes > MAX_NODES or (ref and ref in within):
            return {"type": node.get("type", "object")}
        within = (*within, ref)
        out = {key: value for key, value in node.items() if key not in _DROPPED}
        if typed and node is not root:
            out = _into_branches(out)
        if ref:
            return visit(_follow(root, ref) | out, within)
        for key, value in out.items():
            if key in ("properties", "patternProperties") and isinstance(value, dict):
                out[key] = {name: visit(each, within) for name, each in value.items()}
            elif key in (*_UNIONS, "prefixItems", "items") and isinstance(value, list):
                out[key] = [visit(each, within) for each in value]
            elif key in ("items", "additionalProperties", "not"):
                out[key] = visit(value, within)
        if typed:
            _settle_type(out)
        if "array" in str(out.get("type")):
            out.setdefault("items", {"type": "string"} if typed else {})
        return out

    schema: Json = visit(root, ())
    properties = schema.get("properties") or {}
    for key in _UNIONS:
        for branch in schema.pop(key, None) or ():
            if isinstance(branch, dict):
                properties = (branch.get("properties") or {}) | properties
    return schema | {"type": "object", "properties": properties}


def _follow(root: Json, ref: str) -> Json:
    node: Any = root
    for step in ref.split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        node = node.get(step) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _into_branches(schema: Json) -> Json:
    """Kimi refuses a type beside `anyOf`, so each branch gets what all of them share."""
    branches = schema.get("anyOf")
    if "type" not in schema or not isinstance(branches, list):
        return schema
    notes = {key: schema[key] for key in _NOTES if key in schema}
    shared = {key: value for key, value in schema.items() if key not in (*_NOTES, "anyOf")}
    whole = []
    for branch in branches:
        own = branch if isinstance(branch, dict) else {}
        merged = shared | own
        if all(isinstance(each.get("properties"), dict) for each in (shared, own)):
            merged["properties"] = shared["properties"] | own["properties"]
        whole.append(merged)
    return notes | {"anyOf": whole}


def _settle_type(schema: Json) -> None:
    """Name a type where there is none, or where the listed values contradict it."""
    if not schema.keys() & {"type", *_UNIONS}:
        schema["type"] = _implied_type(schema)
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if not isinstance(values, list) or not isinstance(schema.get("type"), str):
        return
    found = {_TYPES.get(type(value), "string") for value in values if value is not None}
    if "number" in found or schema["type"] == "number":
        found = {"number" if each == "integer" else each for each in found}
    if len(found) == 1 and schema["type"] not in found:
        schema["type"] = found.pop()
        for key in ("properties", "required", "additionalProperties", "items"):
            schema.pop(key, None)


def _implied_type(schema: Json) -> str:
    if schema.keys() & {"properties", "required", "additionalProperties"}:
        return "object"
    if "items" in schema:
        return "array"
    sample = next(iter(schema.get("enum") or ()), schema.get("const"))
    return _TYPES.get(type(sample), "string")
