"""A module that the libraries load without is there as soon as it is needed."""

import asyncio
import gettext
import inspect
import logging
import platform
import ssl
import subprocess
import sys
from functools import partial
from unittest.mock import AsyncMock
from urllib.parse import urlsplit

import trustme

from wirecode.cli.libraries import DEFERRED
from wirecode.core.functions import is_async

LATER = """
from wirecode.cli import libraries
libraries.load()
import asyncio, msgspec, sys, urllib.parse
print(*(name for name in ("ssl", "logging", "subprocess", "ipaddress") if name in sys.modules))

async def main():
    asyncio.get_running_loop().call_soon(lambda: 1 / 0)
    child = await asyncio.create_subprocess_exec("echo", "said", stdout=asyncio.subprocess.PIPE)
    print((await child.communicate())[0].decode().strip())

asyncio.run(main())
print(urllib.parse.urlsplit("http://[::1]/").hostname)
print(msgspec.inspect.type_info(int).ge, msgspec.json.schema(int))
import datetime, tomllib, typing
day = tomllib.loads("day = 2020-02-03")["day"]
print(msgspec.json.decode(msgspec.json.encode(day), type=datetime.date) == day)
print(len(typing.get_type_hints(tomllib._parser.Output)), hasattr(typing, "compile"))
import logging, ssl, typing_extensions
print({type(module).__name__ for module in (datetime, logging, ssl, typing_extensions)})
"""


def test_the_libraries_work_as_ever(env):
    done = subprocess.run([sys.executable, "-c", LATER], env=env, capture_output=True, text=True)
    expected = ["", "said", "::1", "None {'type': 'integer'}", "True", "2 False", "{'module'}"]
    assert done.stdout.splitlines() == expected, done.stderr
    assert "Exception in callback" in done.stderr and "ZeroDivisionError" in done.stderr


def test_the_answers_of_the_stand_ins_are_those_of_the_modules():
    assert DEFERRED["subprocess"].items() <= vars(subprocess).items()
    assert DEFERRED["logging"]["DEBUG"] == logging.DEBUG
    assert DEFERRED["platform"]["system"]() == platform.system()
    for count in range(3):
        words = "one", "many", count
        assert DEFERRED["gettext"]["ngettext"](*words) == gettext.ngettext(*words)


def test_async_functions_are_told_as_inspect_tells_them():
    async def waits(): ...

    async def yields():
        yield

    queue = asyncio.Queue()
    functions = [waits, yields, partial(waits), queue.get, queue.qsize, print, AsyncMock(), int]
    assert [*map(is_async, functions)] == [*map(inspect.iscoroutinefunction, functions)]


async def test_the_command_reaches_a_model_over_tls(wirecode, model, env, tmp_path):
    async def relay(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        answers, model_side = await asyncio.open_connection("127.0.0.1", urlsplit(model.url).port)
        await asyncio.gather(relay(reader, model_side), relay(answers, writer))

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    model.add("Privately.")
    async with await asyncio.start_server(serve, "127.0.0.1", ssl=tls) as server:
        url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        done = await asyncio.to_thread(wirecode, "--base-url", url, "-p", "hi")
    assert done.stdout == "Privately.\n", done.stderr
