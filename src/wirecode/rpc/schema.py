"""The contract as JSON Schema, derived from its declarations."""

from typing import Any, Union

import msgspec

from wirecode import __version__
from wirecode.core.events import event_types
from wirecode.features import table
from wirecode.rpc.contract import AppMethods, SessionMethods
from wirecode.rpc.frames import Request, Response
from wirecode.rpc.methods import methods_of


def schema() -> dict[str, Any]:
    scopes = {"app": methods_of(AppMethods), "session": methods_of(SessionMethods)}
    methods = [(scope, method) for scope, found in scopes.items() for method in found.values()]
    types = [Request, Response, Union[(*event_types(), *table.logic().record_types)]]
    types += [kind for _, method in methods for kind in (method.params, method.result)]
    (request, response, event, *rest), definitions = msgspec.json.schema_components(types)
    described = {
        method.name: {"scope": scope, "description": method.stub.__doc__}
        | {"params": params, "result": result}
        for (scope, method), params, result in zip(methods, rest[::2], rest[1::2], strict=True)
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Wirecode {__version__}",
        "anyOf": [request, response],
        "methods": described,
        "event": event,
        "$defs": definitions,
    }
