import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from wirecode.core.errors import WirecodeError
from wirecode.features.mcp.settings import McpServer, add, load, parse_server, remove


def document(**servers):
    return json.dumps({"mcpServers": servers}).encode()


@pytest.fixture
def file(home):
    os.mkdir(home)
    return Path(home, "mcp.json")


def test_a_later_file_wins_and_other_tools_spellings_are_read(home, file):
    file.write_bytes(b"\xef\xbb\xbf" + document(a={"command": "old"}, b={"command": "b"}) + b"\r\n")
    project = document(
        a={
            "type": "streamable-http",
            "url": "${BASE:-https://a.test}/mcp",
            "headers": {"K": "${K}"},
        },
        c={"type": "sse", "url": "https://c.test", "toolTimeoutMs": 5, "args": None},
        d={"command": "d", "cwd": "tools", "env": {"PORT": 80, "DEBUG": True}},
        e={"command": "${UNSET}", "disabled": True},
    )
    servers, warnings = load(home, [("/project/.mcp.json", project)], {"K": "key", "BASE": ""})
    assert warnings == []
    assert servers == {
        "a": McpServer(transport="http", url="https://a.test/mcp", headers={"K": "key"}),
        "b": McpServer(command="b"),
        "c": McpServer(transport="sse", url="https://c.test", tool_timeout_ms=5),
        "d": McpServer(command="d", cwd="/project/tools", env={"PORT": "80", "DEBUG": "true"}),
        "e": McpServer(command="${UNSET}", enabled=False),
    }
    assert msgspec.json.decode(msgspec.json.encode(servers), type=dict[str, McpServer]) == servers


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"mcpServers": {,}}', "line 1 column 17"),
        (b"[" * 100_000, "cannot be read"),
        (b'{"servers": {}}', '"mcpServers"'),
        (document(x=3), "Expected `object`"),
        (document(x={}), '"command"'),
        (document(x={"command": "x", "args": "-y"}), "$.args"),
        (document(x={"url": "https://x.test", "type": "ws"}), "'ws'"),
        (document(x={"command": "${TOKEN}"}), "TOKEN is not set"),
        (document(x={"command": "x", "env": {"A": "\ud83d"}}), "surrogate"),
    ],
    ids=range(9),
)
def test_a_bad_file_or_entry_costs_only_itself(home, bad, cause):
    files = [("bad.json", bad), ("good.json", document(good={"command": "x"}))]
    servers, [warning] = load(home, files, {})
    assert list(servers) == ["good"]
    assert warning.startswith("bad.json")
    assert cause in warning


def test_editing_keeps_what_the_user_wrote_and_makes_the_file_private(home, file):
    theirs = {"command": "x", "env": {"K": "${K}"}, "unknown": 1}
    file.write_text(json.dumps({"note": "mine", "mcpServers": {"theirs": theirs}}))
    add(home, "new", parse_server(["--", "npx", "-y", "thing"]))
    add(home, "gone", parse_server(["https://x.test/mcp"]))
    remove(home, "gone")
    new = {"command": "npx", "args": ["-y", "thing"]}
    assert json.loads(file.read_text()) == {
        "note": "mine",
        "mcpServers": {"theirs": theirs, "new": new},
    }
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(WirecodeError, match="exists already"):
        add(home, "theirs", McpServer(command="y"))
    with pytest.raises(WirecodeError, match="it has: theirs, new"):
        remove(home, "gone")


def test_a_file_that_does_not_parse_is_never_rewritten(home, file):
    file.write_text('{"mcpServers": {"half')
    with pytest.raises(WirecodeError, match="cannot be read"):
        add(home, "new", McpServer(command="x"))
    assert file.read_text() == '{"mcpServers": {"half'


def test_servers_added_at_the_same_time_are_all_kept(home):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: add(home, str(n), McpServer(command="x")), range(16)))
    assert len(load(home, [], {})[0]) == 16


def test_the_words_of_add():
    assert parse_server(["https://x.test/sse"]).kind == "sse"
    assert parse_server(["https://x.test/mcp"]).kind == "http"
    for words in ([], ["--"], ["--env", "A=1", "x"], ["https://x.test", "extra"]):
        with pytest.raises(WirecodeError):
            parse_server(words)
