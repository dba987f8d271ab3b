"""Each provider type in a whole session, through the installed command."""

import pytest
from PIL import Image

from wirecode.testing import Call, Reply

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(20)


def set_up(home, model, type, capabilities, more=""):
    (home / "config.toml").write_text(
        f'default_model = "m"\n[providers.p]\ntype = "{type}"\nbase_url = "{model.url}"\n'
        'api_key_command = "echo printed-key"\n'
        f'[models.m]\nprovider = "p"\nmodel = "scripted"\ncapabilities = {capabilities}\n{more}'
    )


@pytest.mark.parametrize(
    ("type", "video"),
    [
        ("kimi", b"ms://file_1"),
        ("openai", b"video/mp4 left out"),
        ("openai_responses", b"video/mp4 left out"),
        ("anthropic", b"video/mp4 left out"),
        ("google-genai", b'"mimeType":"video/mp4"'),
        ("vertexai", b'"mimeType":"video/mp4"'),
    ],
)
def test_reasoning_parallel_calls_and_media(wirecode, home, model, work, type, video):
    set_up(home, model, type, ["thinking", "image_in", "video_in"])
    Image.new("RGB", (30, 20)).save(work / "a.png")
    (work / "a.mp4").write_bytes(VIDEO)
    calls = [Call("ReadMediaFile", {"path": path}) for path in ("a.png", "a.mp4")]
    model.add(Reply("Looking.", "Both at once.", calls), "Seen.")
    assert wirecode("-p", "look").stdout == "Seen.\n"
    last = model.requests[-1]
    assert [result[:12] for result in last.results] == ["a.png: image", "a.mp4: video"]
    assert b"image/png" in last.body and video in last.body
    assert any(value.endswith("printed-key") for value in last.headers.values())
    assert [VIDEO in upload.body for upload in model.uploads] == ([True] if type == "kimi" else [])


@pytest.mark.parametrize(
    ("capability", "effort"), [("thinking", "none"), ("always_thinking", None)]
)
def test_a_model_that_always_thinks_is_not_told_to_stop(wirecode, home, model, capability, effort):
    set_up(home, model, "openai", [capability], "[thinking]\nenabled = false")
    model.add("ok")
    wirecode("-p", "hi")
    assert model.requests[0].json.get("reasoning_effort") == effort


def test_a_failed_key_command_is_named_once(wirecode, home, model):
    set_up(home, model, "openai", [])
    config = home / "config.toml"
    config.write_text(config.read_text().replace("echo printed-key", "exit 3"))
    assert wirecode("-p", "hi").stderr.count("api_key_command") == 1
