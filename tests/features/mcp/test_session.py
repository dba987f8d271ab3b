"""Servers' results and prompts, through the installed command."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import KEY
from wirecode.testing import Call


@pytest.fixture
def home(configure):
    return configure("[mcp]\nstartup_timeout_ms = 90_000")  # a busy machine loads the SDK slowly


def install(wirecode, *command):
    wirecode("mcp", "add", "s", *command)
    assert "connected" in wirecode("mcp", "list").stdout  # its tools are known from now on


def test_a_huge_result_is_cut_and_kept_whole_without_our_keys(wirecode, model, tmp_path):
    (settings := tmp_path / "plain.json").write_text("{}")
    install(wirecode, sys.executable, Path(__file__).with_name("plain_server.py"), settings)
    body = "x" * 200_000
    content = [{"type": "text", "text": f"{KEY}{body}end"}]
    model.add(Call("mcp__s__reply", {"content": content}), "ok")
    wirecode("-p", "go")
    [result] = model.requests[-1].results
    assert len(result) <= 50_000 and result.startswith("[key removed]x")
    path = Path(re.search(r"xend\n\[The whole result is in (.*)\]$", result)[1])
    assert path.read_text() == f"[key removed]{body}end"


def test_the_reference_servers_prompt_and_image_reach_the_model(wirecode, model, env):
    if not (program := shutil.which("mcp-server-everything")) or not shutil.which("node"):
        pytest.skip("needs Node and @modelcontextprotocol/server-everything")
    env["PATH"] += f":{Path(shutil.which('node')).parent}"
    install(wirecode, program)
    model.add(Call("mcp__s__get-tiny-image"), "ok")
    wirecode("-p", "/s:args-prompt Oslo")
    assert "weather in Oslo" in model.requests[0].user_texts[-1]
    assert "data:image/png" in json.dumps(model.requests[1].json["messages"][-1])
