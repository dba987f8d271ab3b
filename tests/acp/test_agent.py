"""The agent against the official SDK's client, over a real socket pair."""

import asyncio
import base64
import io
import json
import shutil
import socket
import sys
from pathlib import Path

import acp
import pytest
from acp import schema as s
from PIL import Image

from tests.support import logged, until
from wirecode.acp.agent import Agent
from wirecode.events import TurnPrompt
from wirecode.testing import Call, Fail, Reply

EDIT = Call("Edit", {"path": "a.txt", "old_string": "one", "new_string": "ONE"})
READ = Call("Read", {"path": "a.txt"})


class Editor:
    def __init__(self):
        self.updates = []
        self.asked = []
        self.touched = []
        self.buffers = {}  # it refuses other files
        self.choice = "Allow"

    async def session_update(self, update, **_):
        self.updates.append(update)

    async def request_permission(self, tool_call, options, **_):
        self.asked.append(tool_call)
        await until(lambda: self.choice)
        chosen = next(option for option in options if option.name.endswith(self.choice))
        return s.RequestPermissionResponse(outcome=s.AllowedOutcome(option_id=chosen.option_id))

    async def create_elicitation(self, mode, **_):
        self.asked.append(mode.requested_schema.properties)
        return s.AcceptElicitationResponse(action="accept", content=self.choice)

    async def read_text_file(self, path, **_):
        self.touched.append(path)
        if path not in self.buffers:
            raise acp.RequestError.resource_not_found(path)
        return s.ReadTextFileResponse(content=self.buffers[path])

    async def write_text_file(self, path, content, **_):
        self.touched.append(path)
        self.buffers[path] = content

    async def say(self, text, *blocks):
        prompt = [s.TextContentBlock(text=text), *blocks]
        return (await self.agent.prompt(session_id=self.id, prompt=prompt)).stop_reason

    def got(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind):
        return "".join(update.content.text for update in self.got(kind))


@pytest.fixture
def options():
    return {}


@pytest.fixture
async def editor(harness, work, options, monkeypatch):
    monkeypatch.setattr("wirecode.acp.session.GREETING_DELAY_S", 0)
    (work / "a.txt").write_text("one\ntwo\n")
    ends = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
    serving = asyncio.create_task(acp.run_agent(Agent(harness, options), *ends[0][::-1]))
    editor = Editor()
    editor.agent = acp.connect_to_agent(editor, *ends[1][::-1], use_unstable_protocol=True)
    files = s.FileSystemCapabilities(read_text_file=True, write_text_file=True)
    await editor.agent.initialize(1, s.ClientCapabilities(fs=files))
    editor.opened = await editor.agent.new_session(cwd=str(work), mcp_servers=[])
    editor.id = editor.opened.session_id
    yield editor
    await editor.agent.close()
    ends[1][1].close()
    await serving
    ends[0][1].close()


async def test_a_turn_streams_text_reasoning_calls_diffs_and_the_plan(editor, model, work):
    todos = Call("TodoList", {"todos": [{"title": "edit", "status": "done"}]})
    model.add(Reply("Editing. ", thinking="Hm.", calls=[EDIT, todos]), "Done.")
    assert await editor.say("go") == "end_turn"
    assert editor.text("agent_message_chunk") == "Editing. Done."
    assert editor.text("agent_thought_chunk") == "Hm."
    assert editor.got("user_message_chunk") == []
    call = editor.got("tool_call")[0]
    path = str(work / "a.txt")
    assert (call.title, call.kind, call.locations[0].path) == ("Edit a.txt", "edit", path)
    progress = [u for u in editor.got("tool_call_update") if u.tool_call_id == call.tool_call_id]
    assert [update.status for update in progress] == ["in_progress", "completed"]
    for diff in (editor.asked[0].content[-1], *progress[-1].content):
        assert (diff.path, diff.old_text, diff.new_text) == (path, "one\ntwo\n", "ONE\ntwo\n")
    assert [(e.content, e.status) for e in editor.got("plan")[0].entries] == [("edit", "completed")]
    assert editor.got("usage_update")[-1].size == 200_000
    commands = editor.got("available_commands_update")[0].available_commands
    assert {"compact", "plan", "goal"} <= {command.name for command in commands}


async def test_a_patch_shows_each_of_its_files(editor, model, work):
    (work / "b.sql").write_text("-- old\n")  # its hunk looks like a header
    patch = (
        "*** Begin Patch\n*** Update File: b.sql\n@@\n--- old\n+++ new\n"
        "*** Update File: a.txt\n@@\n-one\n+ONE\n*** Add File: c.txt\n+c\n*** End Patch\n"
    )
    model.add(Call("apply_patch", {"input": patch}), "Done.")
    await editor.say("go")
    for shown in (editor.asked[0].content[1:], editor.got("tool_call_update")[-1].content):
        assert {each.path: (each.old_text, each.new_text) for each in shown} == {
            str(work / "b.sql"): ("-- old\n", "++ new\n"),
            str(work / "a.txt"): ("one\ntwo\n", "ONE\ntwo\n"),
            str(work / "c.txt"): (None, "c\n"),
        }


async def test_commands_run_in_the_engine_and_have_their_own_outcome(editor, model):
    model.add("yes", Reply("no", finish="filtered"), "a summary", "a path")
    await editor.say("zero")
    assert await editor.say("one") == "refusal"
    assert await editor.say("/plan on") == "end_turn"
    assert "Plan mode is on." in editor.text("agent_message_chunk")
    assert editor.got("current_mode_update")[-1].current_mode_id == "plan"
    assert await editor.say("/goal status") == "end_turn"
    assert len(model.requests) == 2
    assert await editor.say("/compact") == "end_turn"
    assert "Compacted the history" in editor.text("agent_message_chunk")
    assert "a summary" not in editor.text("agent_message_chunk")
    assert await editor.say(" /plan is what?") == "end_turn"
    assert len(model.requests) == 4


async def test_each_of_two_prompts_stops_for_its_own_reason(editor, model, home):
    first = model.hold(Reply("no", finish="filtered"))
    model.add("yes")
    prompts = [asyncio.create_task(editor.say("one"))]
    await until(lambda: model.requests)
    prompts.append(asyncio.create_task(editor.say("two")))
    await until(lambda: len(logged(home, TurnPrompt)) == 2)
    first.release()
    filtered, answered = await asyncio.gather(*prompts, return_exceptions=True)
    assert "content filter" in str(filtered) and answered == "end_turn"


async def test_an_undo_takes_the_plan_back(editor, model):
    model.add(Call("TodoList", {"todos": [{"title": "edit", "status": "pending"}]}), "Done.")
    await editor.say("go")
    assert await editor.say("/undo 1") == "end_turn"
    assert editor.got("plan")[-1].entries == []


@pytest.mark.parametrize(("choice", "asks"), [("Reject", 2), ("Allow", 2), ("this session", 1)])
async def test_the_user_answers_permission_requests(editor, model, work, choice, asks):
    editor.choice = choice
    model.add(*[Call("Bash", {"command": "touch b"})] * 2, "Done.")
    await editor.say("go")
    assert len(editor.asked) == asks
    assert (work / "b").exists() == (choice != "Reject")


async def test_a_question_is_put_as_a_choice(editor, model):
    editor.choice = "blue"
    question = {"question": "Which?", "options": [{"label": "red"}, {"label": "blue"}]}
    model.add(Call("AskUserQuestion", {"questions": [question]}), "Done.")
    await editor.say("go")
    assert "Answer: blue" in model.requests[-1].results[-1]


async def test_a_cancel_ends_a_turn_that_waits_for_permission(editor, model):
    editor.choice = None
    model.add(EDIT, "Next.")
    turn = asyncio.create_task(editor.say("go"))
    await until(lambda: editor.asked)
    await editor.agent.cancel(editor.id)
    assert await turn == "cancelled"
    assert editor.got("tool_call_update")[-1].status == "failed"
    assert await editor.say("again") == "end_turn"


async def test_each_way_to_stop_has_its_word_and_errors_name_their_cause(editor, model):
    model.add(*[Reply("cut", finish="truncated")] * 4)
    model.add(Reply("no", finish="filtered"), Fail(401, "a lie"))
    assert [await editor.say("one"), await editor.say("two")] == ["max_tokens", "refusal"]
    for call, words in [
        (editor.say("three"), "a lie"),
        (editor.say("", s.ImageContentBlock(data="x", mime_type="image/png")), "base64"),
        (editor.agent.set_session_mode(editor.id, "wild"), "wild"),
        (editor.agent.load_session(cwd="/", session_id="nope", mcp_servers=[]), "nope"),
        (editor.agent.new_session(cwd="/no/such", mcp_servers=[]), "not a folder"),
    ]:
        with pytest.raises(acp.RequestError, match=words):
            await call


async def test_modes_and_models_can_be_changed(editor, model, work, configure):
    assert [option.current_value for option in editor.opened.config_options[:2]] == ["manual", "m"]
    configure('[models.other]\nprovider = "p"\nmodel = "second"\nmax_context_size = 90000')
    answer = await editor.agent.set_config_option("model", editor.id, "other")
    assert [each.value for each in answer.config_options[1].options] == ["m", "other"]
    for mode, text in (("plan", "one\ntwo\n"), ("yolo", "ONE\ntwo\n")):
        await editor.agent.set_session_mode(editor.id, mode)
        model.add(EDIT, "Done.")
        await editor.say("go")
        assert (work / "a.txt").read_text() == text
        assert editor.got("current_mode_update")[-1].current_mode_id == mode
    assert editor.asked == []
    assert model.requests[-1].json["model"] == "second"


async def test_a_listed_session_loads_without_its_undone_turns(editor, harness, model, work):
    model.add(Reply(thinking="Hm.", calls=[READ]), "Kept.", "Undone.", "Back.")
    await editor.say("first")
    await editor.say("second")
    await editor.agent.close_session(editor.id)
    session = await harness.resume_session()
    await session.rewind()
    await session.close()
    assert (await editor.agent.list_sessions(cwd="/")).sessions == []
    (listed,) = (await editor.agent.list_sessions(cwd=str(work))).sessions
    assert (listed.session_id, listed.title) == (editor.id, "first")
    editor.updates.clear()
    await editor.agent.load_session(cwd=str(work), session_id=editor.id, mcp_servers=[])
    said = [editor.text(f"{who}_chunk") for who in ("user_message", "agent_thought")]
    assert [*said, editor.text("agent_message_chunk")] == ["first", "Hm.", "Kept."]
    assert editor.got("tool_call_update")[-1].status == "completed"
    assert await editor.say("third") == "end_turn"


async def test_a_prompt_carries_links_selections_and_images(editor, model, work):
    (work / "b c.txt").write_text("linked text")
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    selection = s.TextResourceContents(uri="file:///x.py#L1", text="selected \u2028" * 10_000)
    model.add("Done.")
    await editor.say(
        "see",
        s.ResourceContentBlock(name="b", uri=(work / "b c.txt").as_uri()),
        s.EmbeddedResourceContentBlock(resource=selection),
        s.ImageContentBlock(data=base64.b64encode(png.getvalue()).decode(), mime_type="image/png"),
    )
    for part in (b"linked text", b"selected", b"data:image/png"):
        assert part in model.requests[0].body


async def test_the_editors_mcp_servers_are_offered(editor, model, work, tmp_path):
    (tmp_path / "server.json").write_text("{}")
    args = [
        str(Path(__file__).parents[1] / "features/mcp/plain_server.py"),
        str(tmp_path / "server.json"),
    ]
    server = s.McpServerStdio(name="ide", command=sys.executable, args=args, env=[])
    editor.id = (await editor.agent.new_session(cwd=str(work), mcp_servers=[server])).session_id
    answer = {"content": [{"type": "text", "text": "from the editor"}]}
    model.add(Call("mcp__ide__reply", json.dumps(answer)), "Done.")
    await editor.say("go")
    assert "from the editor" in model.requests[-1].results[-1]


async def test_an_edit_builds_on_unsaved_text_and_can_be_undone(editor, harness, model, work):
    file = work / "a.txt"
    file.write_bytes(saved := b"\xef\xbb\xbfone\r\n")
    editor.buffers[str(file)] = "one\nunsaved\n"
    model.add(READ, EDIT, "Done.")
    await editor.say("go")
    assert "2\tunsaved" in model.requests[1].results[-1]
    assert file.read_bytes() == b"\xef\xbb\xbfONE\r\nunsaved\r\n"
    assert editor.buffers[str(file)] == "ONE\r\nunsaved\r\n"
    await (await harness.resume_session()).rewind()
    assert file.read_bytes() == saved


async def test_a_buffer_that_lags_behind_a_command_does_not_undo_it(editor, model, work):
    editor.buffers[str(work / "a.txt")] = "one\ntwo\n"
    model.add(READ, [Call("Bash", {"command": "echo three >> a.txt"}), EDIT], "Done.")
    await editor.say("go")
    assert (work / "a.txt").read_text() == "ONE\ntwo\nthree\n"


async def test_other_encodings_and_rejected_edits_never_reach_the_editor(editor, model, work):
    (work / "a.txt").write_bytes(b"one caf\xe9\n")
    model.add(EDIT, "Done.", Call("Write", {"path": "b.txt", "content": "b"}), "Done.")
    await editor.say("go")
    editor.choice = "Reject"
    await editor.say("again")
    assert (work / "a.txt").read_bytes() == b"ONE caf\xe9\n"
    assert editor.touched == []


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize("options", [{"sandbox": True, "mode": "auto"}])
async def test_what_the_sandbox_refuses_is_not_asked_of_the_editor(editor, model, home):
    outside = {"path": str(home / "notes.txt")}
    (home / "notes.txt").write_text("private")
    editor.buffers[outside["path"]] = "private"
    model.add([Call("Read", outside), Call("Write", outside | {"content": "x"})], "Done.")
    await editor.say("go")
    assert all("sandbox" in result for result in model.requests[-1].results)
    assert editor.touched == []


async def test_a_refused_prompt_is_not_sent_again_unless_it_did_work(editor, model):
    filtered = Reply("no", finish="filtered")
    model.add(filtered, READ, filtered, "Fine.")
    assert await editor.say("refused") == "refusal"
    with pytest.raises(acp.RequestError, match="filter"):
        await editor.say("worked")
    await editor.say("next")
    sent = model.requests[-1].user_texts
    assert "refused" not in sent and "worked" in sent


async def test_attachments_and_line_ranges_reach_the_model(editor, model, work):
    def attached(name, kind, data):
        blob = base64.b64encode(data).decode()
        resource = s.BlobResourceContents(uri=f"file:///{name}", mime_type=kind, blob=blob)
        return s.EmbeddedResourceContentBlock(resource=resource)

    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    model.add("Seen.")
    await editor.say(
        "look",
        attached("a.png", "image/png", picture.getvalue()),
        attached("b.csv", "text/csv", b"x,y"),
        attached("c.zip", "application/zip", b"PK\0"),
        s.ResourceContentBlock(name="a", uri=f"file://{work}/a.txt#L1:2"),
    )
    for part in (b"data:image/png", b"x,y", b"c.zip", b"a.txt (lines 1-2)"):
        assert part in model.requests[0].body
    assert "c.zip (application/zip) is binary" in editor.text("agent_message_chunk")


async def test_questions_are_a_form_where_the_editor_has_forms(editor, model, work):
    forms = s.ElicitationCapabilities(form=s.ElicitationFormCapabilities())
    await editor.agent.initialize(1, s.ClientCapabilities(elicitation=forms))
    editor.id = (await editor.agent.new_session(cwd=str(work), mcp_servers=[])).session_id
    choices = [{"label": "red"}, {"label": "blue"}]
    questions = [
        {"question": "Colours?", "options": choices, "multi_select": True},
        {"question": "Border?", "options": choices},
    ]
    model.add(Call("AskUserQuestion", {"questions": questions}), "Done.")
    editor.choice = {"choice0": ["red", "blue"], "words1": "dotted"}
    await editor.say("go")
    assert [option.const for option in editor.asked[0]["choice1"].one_of] == ["red", "blue"]
    assert "red, blue" in model.requests[1].results[0] and "dotted" in model.requests[1].results[0]


async def test_the_effort_is_an_option_and_the_current_model_keeps_its_address(
    editor, options, model, work, configure, nowhere
):
    configure(f'[providers.far]\nbase_url = "{nowhere}"')
    options |= {"model": "far/gpt-5", "base_url": model.url}
    editor.id = (await editor.agent.new_session(cwd=str(work), mcp_servers=[])).session_id
    await editor.agent.set_config_option("model", editor.id, "far/gpt-5")
    effort = (await editor.agent.set_config_option("effort", editor.id, "high")).config_options[2]
    assert (effort.category, effort.current_value) == ("thought_level", "high")
    model.add("Here.")
    await editor.say("go")
    assert model.requests[0].json["reasoning_effort"] == "high"


async def test_a_session_is_resumed_without_its_past_and_deleted(editor, model, work, tmp_path):
    (tmp_path / "extra").mkdir()
    model.add("One.", "Two.")
    await editor.say("first")
    editor.updates.clear()
    await editor.agent.resume_session(
        editor.id, str(work), additional_directories=[str(tmp_path / "extra")]
    )
    await editor.say("second")
    assert (editor.text("agent_message_chunk"), editor.text("user_message_chunk")) == ("Two.", "")
    assert "first" in model.requests[1].user_texts
    assert str(tmp_path / "extra").encode() in model.requests[1].body
    await editor.agent.delete_session(editor.id[:4])
    assert len((await editor.agent.list_sessions()).sessions) == 1
    await editor.agent.delete_session(editor.id)
    assert (await editor.agent.list_sessions()).sessions == []
