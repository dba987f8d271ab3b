"""Replies that hold no proper call: what runs, what is tried again, and what ends a turn."""

import json

import pytest

from tests.support import logged
from wirecode.core import records as r
from wirecode.core.events import AssistantDelta, ThinkingDelta
from wirecode.testing import Call, Reply

TOUCH = '{"name": "Bash", "arguments": {"command": "touch ran"}}'
HERMES = f"<tool_call>\n{TOUCH}\n</tool_call>"


def streamed(events, kind):
    return "".join(event.text for event in events if isinstance(event, kind))


@pytest.mark.parametrize("text", [HERMES, f"```json\n{TOUCH}\n```", f"<think>Hm.</think>\n{TOUCH}"])
async def test_a_reply_that_is_only_a_call_is_that_call(harness, model, home, work, text):
    session, events = await harness.create_session(), []
    session.on_event(events.append)
    model.add(text, "Done.")
    assert await session.run("go") == "Done."
    assert (work / "ran").exists() and streamed(events, AssistantDelta) == "Done."
    first = next(x for x in logged(home, r.AppendMessage) if x.message.role == "assistant")
    assert (first.finish, first.message.text) == ("tool_calls", "")
    assert len(model.requests[1].results) == 1


async def test_a_slip_in_its_name_is_no_data_even_when_json_is_the_topic(session, model, work):
    (work / "a").write_text("inside")
    model.add('{"name": "read_file", "arguments": {"path": "a"}}', "Done.")
    await session.run("Fix the JSON parser.")
    assert "inside" in model.requests[1].results[0]


@pytest.mark.parametrize(
    "prompt",
    [
        "Explain how the function call in a.py fails, and fix it",
        "Explain the syntax of the tool call in a.py",
        "Show me an example of a tool call that fails, then fix the parser.",
        "What is wrong with the markup of this page?",
    ],
)
async def test_a_task_about_calls_is_no_request_for_an_example(session, model, work, prompt):
    model.add(TOUCH, "Done.")
    assert await session.run(prompt) == "Done." and (work / "ran").exists()


async def test_an_answer_may_await_a_background_task(session, model):
    answer = "I'll check the output when it finishes."
    model.add(Call("Bash", {"command": "sleep 100", "run_in_background": True}), answer)
    assert await session.run("go") == answer


async def test_such_a_call_passes_the_gate(harness, configure, model, work):
    configure('[[permission.rules]]\ndecision = "deny"\npattern = "Bash(touch *)"')
    model.add(HERMES, "It was refused.")
    await (await harness.create_session()).run("go")
    assert len(model.requests[1].results) == 1 and not (work / "ran").exists()


UNFINISHED = [
    (f"I will do it.\n{HERMES}", "CALL_AS_TEXT"),
    (f"First this:\n```json\n{TOUCH}\n```\nThen the file exists.", "CALL_AS_TEXT"),
    (f"`{TOUCH}`", "CALL_AS_TEXT"),
    (f"Running `{TOUCH}`", "CALL_AS_TEXT"),
    (Reply("The file comes first.", finish="tool_calls"), "LOST_CALL"),
    ('[Bash(command="touch ran")]', "CALL_AS_TEXT"),
    (HERMES[:-20], "CALL_AS_TEXT"),
    (TOUCH[:-5], "CALL_AS_TEXT"),
    ("<Bash>\n<command>touch ran</command>\n</Bash>", "CALL_AS_TEXT"),
    ("Apply this.\n*** Begin Patch\n*** Add File: ran\n+x\n*** End Patch", "CALL_AS_TEXT"),
    (Reply(HERMES, finish="truncated"), "TRUNCATED"),
    (f"<think>{HERMES}</think>", "NO_ANSWER"),
    ("<think>Never closed", "NO_ANSWER"),
    (Reply(thinking="Hm."), "NO_ANSWER"),
    ("Now let me run the tests:", "ONLY_ANNOUNCED"),
    ("The bug is in `mean`. I'll fix it now.", "ONLY_ANNOUNCED"),
    ("Here is the corrected file:", "ONLY_ANNOUNCED"),
    ('```tool_code\nprint(default_api.Bash(command="touch ran"))\n```', "CALL_AS_TEXT"),
    ('<|tool_call_start|>[Bash(command="touch ran")]<|tool_call_end|>', "CALL_AS_TEXT"),
    ("<execute_command><command>touch ran</command></execute_command>", "CALL_AS_TEXT"),
    ("First this.\n<read_file>\n<path>a</path>\n</read_file>", "CALL_AS_TEXT"),
    ('Action: Bash\nAction Input: {"command": "touch ran"}', "CALL_AS_TEXT"),
    ('{"tool": "Bash", "command": "touch ran"}', "CALL_AS_TEXT"),
    ('{"thought": "x", ' + TOUCH[1:], "CALL_AS_TEXT"),
    (TOUCH.replace('"', "'"), "CALL_AS_TEXT"),
    ('shell(cmd="touch ran")', "CALL_AS_TEXT"),
    ('Next:\n```python\nRead(file_path="a")\n```', "CALL_AS_TEXT"),
    (f"The file contains a bug.\n{HERMES}\nThat fixes it.", "CALL_AS_TEXT"),
    (f"It looks like a syntax error in example.py.\n{HERMES}\nDone.", "CALL_AS_TEXT"),
    ("Let me run the tests to see if they pass.", "ONLY_ANNOUNCED"),
    ("Let me check if you have pytest.", "ONLY_ANNOUNCED"),
    ("I'll run the tests now.\n\n```bash\npytest -q\n```", "ONLY_ANNOUNCED"),
    ("Let me fix a.py:\n```python\nx = 2\n```", "ONLY_ANNOUNCED"),
    ("I'll read the file first. This will show the bug.", "ONLY_ANNOUNCED"),
    ("I will use the Read tool.", "ONLY_ANNOUNCED"),
    ("I need to see a.py first.", "ONLY_ANNOUNCED"),
    ("I should look at a.py, hmm.</think>", "NO_ANSWER"),
    ("<thinking>I should run it</thinking>", "NO_ANSWER"),
]


@pytest.mark.parametrize(("reply", "code"), UNFINISHED)
async def test_unfinished_work_is_tried_again_and_then_fails(session, model, work, reply, code):
    model.script = lambda _: reply
    await session.prompt("go")
    result = await session.idle()
    assert (result.status, result.error.code) == ("failed", code)
    assert len({request.body for request in model.requests}) == len(model.requests) == 4
    assert not (work / "ran").exists()


def test_each_real_call_brings_new_tries_and_running_out_is_an_error(wirecode, model):
    slips = ["Let me check the file."] * 3
    model.add(*slips, Call("Bash", {"command": "true"}), *slips, "It is fine.")
    result = wirecode("-p", "go")
    assert (result.returncode, result.stdout) == (0, "It is fine.\n")
    model.script = lambda _: f"Next:\n{HERMES}"
    result = wirecode("-p", "go")
    assert result.returncode == 1 and "did not run" in result.stderr


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("go", f"Qwen writes `<tool_call>{TOUCH}</tool_call>` to run it."),
        ("go", f"The log has this line:\n> {TOUCH}"),
        ("go", f"A call looks like this:\n```\n{HERMES}\n```\nThe server parses it."),
        ("Show me a tool call for Bash, in JSON.", f"```json\n{TOUCH}\n```"),
        ("How does Qwen spell a tool call?", f"Thus:\n{HERMES}"),
        ("Reply in JSON.", '{"name": "get_weather", "arguments": {"city": "Oslo"}}'),
        ("go", '{"name": "Read", "description": "Reads.", "parameters": {}}'),
        ("go", '{"name": "Ada", "born": 1815}'),
        ("go", "Fixed. Let me know if you need more."),
        ("go", "I'll run the rest if you agree."),
        ("go", "The plan:\n1. Tests first.\n2. Then I will fix the parser."),
        ("go", "def main():"),
        ("go", 'It accepts:\n```json\n{"action": "create", "parameters": {"id": 1}}\n```'),
        ("go", 'Use it as:\n```python\nAgent(name="x")\n```'),
        ("go", "The layout:\n```jsx\n<View>\n<Text>Hi</Text>\n</View>\n```"),
        ("go", '{"name": "bash", "version": "5.2"}'),
        ("go", "I will call you tomorrow."),
        ("go", "I need to see the error message to help."),
        ("go", "Let's use UTC for all timestamps"),
        ("go", "I'll write a function for it:\n```python\ndef f(): ...\n```"),
        ("go", "Let me check. It is 4."),
        ("Translate: Je vais lire le livre.", "I will read the book."),
        ("Show an example of a Hermes tool call, only the markup. Do not run it.", HERMES),
        (
            "Show me an example of the apply_patch format. Do not change any file.",
            "*** Begin Patch\n*** Add File: ran\n+x\n*** End Patch",
        ),
        ("go", 'The launch file has {"name": "app", "args": ["-v"]} in it.'),
        ("go", "Qwen3 puts <think>reasoning</think> first."),
    ],
)
async def test_an_answer_may_quote_a_call_or_be_json(session, model, work, prompt, answer):
    model.add(answer)
    assert await session.run(prompt) == answer
    assert len(model.requests) == 1 and not (work / "ran").exists()


async def test_a_leading_think_block_is_reasoning(session, model):
    events = []
    session.on_event(events.append)
    model.add("<think>Let me ponder.</think>\n\nIt is 4.", "Yes.")
    assert await session.run("2 + 2?") == "It is 4."
    assert streamed(events, ThinkingDelta) == "Let me ponder."
    assert streamed(events, AssistantDelta) == "It is 4."
    await session.run("Sure?")
    assert "ponder" not in json.dumps(model.requests[1].json)


@pytest.mark.parametrize("call", [Call("Bash", {"command": "touch ran"}), HERMES])
async def test_a_call_instead_of_a_summary_is_corrected(session, model, home, work, call):
    model.add("Hello.", call, "The summary.")
    await session.run("hi")
    await session.compact()
    await session.idle()
    asked, corrected = (request.user_texts for request in model.requests[1:])
    assert corrected[:-1] == asked and "No tool can run now" in corrected[-1]
    assert "The summary." in logged(home, r.CompactionComplete)[0].summary
    assert not (work / "ran").exists()
