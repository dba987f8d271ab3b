import inspect
import json

import jsonschema_rs
import msgspec
import pytest

from wirecode import WirecodeError
from wirecode.engine.api.connection import Connection
from wirecode.rpc.contract import AppMethods, SessionMethods
from wirecode.rpc.methods import methods_of
from wirecode.rpc.server import Server
from wirecode.rpc.views import Options
from wirecode.testing import Call


async def test_each_method_is_served_with_the_parameters_that_it_declares(home, env, work):
    connection = Connection(Server(str(home)), str(work), env)
    opened = await connection.open_session(None, Options())
    for interface, session in ((AppMethods, ""), (SessionMethods, opened.id)):
        for name, method in methods_of(interface).items():
            if name != "hello":  # which makes the connection
                parameters = inspect.signature(connection.handler(session, name)).parameters
                required = {n for n, each in parameters.items() if each.default is each.empty}
                assert required <= {*method.names} <= {*parameters}, name
    await connection.close()


async def test_an_engine_in_this_process_is_no_server(harness):
    with pytest.raises(WirecodeError, match="only a server"):
        await harness.stop_server()


async def test_the_schema_describes_what_really_travels(wirecode, session, model):
    schema = json.loads(wirecode("serve", "--schema").stdout)
    assert {*schema["methods"]} == {*methods_of(AppMethods), *methods_of(SessionMethods)}

    def fits(part, value):
        whole = {"$schema": schema["$schema"], "$defs": schema["$defs"]} | part
        return jsonschema_rs.is_valid(whole, json.loads(msgspec.json.encode(value)))

    heard = []
    session.on_event(heard.append)
    model.add(Call("Bash", {"command": "echo hi"}), "Done.")
    await session.run("go")
    assert fits({"type": "array", "items": schema["event"]}, heard)
    assert not fits(schema["event"], {"type": "turn.ended"})
    assert fits(schema["methods"]["status"]["result"], await session.status())
    assert fits(schema["methods"]["prompt"]["params"], {"text": "hi"})
    assert not fits(schema["methods"]["prompt"]["params"], {"txt": "hi"})
