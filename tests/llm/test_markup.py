import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirecode.llm import attempts, markup
from wirecode.llm.content import Content
from wirecode.llm.keys import is_secret
from wirecode.llm.messages import Message, Reply, Text, Think
from wirecode.llm.presets import base_url_from

ARGUMENTS = '{"path": "a"}'
JSON = f'{{"name": "Read", "arguments": {ARGUMENTS}}}'
QWEN = "<function=Read>\n<parameter=path>\na\n</parameter>\n</function>"
CALLS = [
    f"<tool_call>\n{JSON}\n</tool_call>",
    f"<tool_call>\n{QWEN}\n</tool_call>",
    QWEN,
    "<tool_call>Read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.Read:0"
    f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    f"[TOOL_CALLS][{JSON}]",
    f"[TOOL_CALLS]Read{ARGUMENTS}",
    f"[TOOL_CALLS]Read[ARGS]{ARGUMENTS}",
    '<function_calls><invoke name="Read"><parameter name="path">a</parameter></invoke>'
    "</function_calls>",
    f"<|channel|>commentary to=functions.Read <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant to=functions.Read"
    f"<|channel|>commentary json<|message|>{ARGUMENTS}",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>Read<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>Read\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="Read">\n'
    '<｜DSML｜parameter name="path" string="true">a</｜DSML｜parameter>\n'
    "</｜DSML｜invoke>\n</｜DSML｜function_calls>",
    f'<｜DSML｜tool_calls><｜DSML｜invoke name="Read">{ARGUMENTS}</｜DSML｜invoke>',
    JSON,
    f"```json\n{JSON}\n```",
    f'{{"parameters": {ARGUMENTS}, "name": "Read"}}',
    '{"type": "function", "function": {"name": "Read", "arguments": "{\\"path\\": \\"a\\"}"}}',
]


@pytest.mark.parametrize("text", CALLS)
def test_each_markup_is_read_only_when_whole_and_alone(text):
    read = [(call.name, call.parse()) for call in markup.only_calls(f"\n{text}\r\n{text}\n")]
    assert read == [("Read", {"path": "a"})] * 2
    for other in f"Look: {text}", f"{text} is how.", text[: text.index("path") + 7]:
        assert markup.only_calls(other) == []
    prose = f"Look: {text} Done."
    assert attempts.is_tagged(prose) or "Read" in markup.json_call_names(prose)


def test_a_patch_is_a_call():
    patch = "*** Begin Patch\n*** Add File: a\n+*** End Patch\n*** End Patch"
    (call,) = markup.only_calls(f"{patch}\n")
    assert (call.name, call.parse()) == ("apply_patch", {"input": patch})


@pytest.mark.parametrize("text", ["[" * 100_000, "{}", "[]", "```", "[1]", "<tool_calls>", ""])
def test_other_text_is_no_call(text):
    assert markup.only_calls(text) == []


def stream(text, size, constrained):
    content = Content(constrained)
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    deltas = [delta for piece in pieces for delta in content.feed([("text", piece)])]
    reply, rest = content.finish(Reply(Message("assistant", (Text(text),)), "completed"))
    said = "".join(piece for kind, piece in deltas + rest if kind == "text")
    return reply.message, said, "".join(piece for kind, piece in deltas if kind == "think")


@given(
    st.text("ab <>/\n{"),
    st.text("ab <>/\n{"),
    st.integers(1, 9),
    st.sampled_from(["think", "thinking"]),
)
def test_reasoning_streams_apart_however_it_is_split(thought, answer, size, tag):
    message, said, mused = stream(f" <{tag}>a{thought}</{tag}>\nb{answer}", size, False)
    assert message.content == (Think(f"a{thought}"), Text(f"b{answer}"))
    assert (mused, said) == (f"a{thought}", f"b{answer}")


@pytest.mark.parametrize("text", ["Hm.</think>It is 4.", "Hm.\n</think>\n\nIt is 4."])
def test_reasoning_may_lack_its_opening_tag(text):
    thought, answer = stream(text, 3, False)[0].content
    assert (type(thought), thought.text.strip(), answer) == (Think, "Hm.", Text("It is 4."))


@pytest.mark.parametrize(
    "text",
    [
        "It ends with </think>",
        "Split at `x</think>` and keep the rest.",
        'It prints "done.</think>" first.',
        "The tag is:\n</think>",
        "Thus:\n```\nHm.\n</think>\n```",
        "</think> closes it.",
        "Qwen writes <think>Hm.</think>\nThen it answers.",
    ],
)
def test_an_answer_may_mention_the_closing_tag(text):
    assert stream(text, 3, False)[0].content == (Text(text),)


@given(st.text('a"\\\n😀é}'), st.integers(1, 9), st.booleans())
def test_a_constrained_answer_streams_as_plain_text(answer, size, name_last):
    text = json.dumps(
        {"name": "final answer", "arguments": {"text": answer}}, indent=1, sort_keys=name_last
    )
    message, said, _ = stream(text, size, True)
    assert message.text == said == answer


def test_dummy_keys_are_told_from_real_ones():
    dummies = ["placeholder", "anything", "lm-studio", "not-needed", "sk-no-key-required", "x"]
    real = ["sk-abc123def456", "qHzTkWpLmNbV", "correct-horse-battery", "token-abc123", "mysecret"]
    assert [key for key in dummies + real if is_secret(key)] == real


@pytest.mark.parametrize("host", ["0.0.0.0", ":11434", "127.0.0.1", "http://0.0.0.0:11434/"])
def test_ollamas_variable_is_read_as_ollama_reads_it(host):
    assert base_url_from("OLLAMA_HOST", host) == "http://127.0.0.1:11434/v1"
