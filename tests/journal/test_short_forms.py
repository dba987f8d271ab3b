import random

import pytest

from tests.support import logged, session_folder
from wirecode.core import records as r
from wirecode.core.actions import Display
from wirecode.core.text import counted
from wirecode.journal import reader, short_forms
from wirecode.llm.messages import Media, Message, Text, ToolCall
from wirecode.testing import Call


def stored_and_read(record):
    line = short_forms.line_of(record)
    read = reader.decode(line)
    short_forms.complete(read)
    return line, read


def test_any_result_comes_back_as_it_was():
    chance = random.Random(1)
    oddities = ["", "[a note]", "7\ttwice", "1\t", "%s", "é\u2028\r", "\n", "\n[x]"]
    shortened = 0
    for _ in range(400):
        count = chance.choice([1, 9, 10, 15, 16, 17, 130])
        rows = [f"{n}\t{chance.choice(oddities[:6])}" for n in range(1, count + 1)]
        if chance.random() < 0.5:
            rows.insert(chance.choice([chance.randrange(count), count]), chance.choice(oddities))
        content = (Text("\n".join(rows)), *chance.choice([(), (Text("1\tx"), Media("a/b", "c"))]))
        display = Display(summary=counted(count + (chance.random() < 0.2), "line"))
        record = r.LoopEvent(r.CallResult("id", content, display=display), seq=1)
        line, read = stored_and_read(record)
        assert read == record
        shortened += b'"numbered"' in line
    assert 100 < shortened < 300


@pytest.mark.parametrize("finish", ["tool_calls", "truncated"])
@pytest.mark.parametrize("part", [ToolCall("id", "Read", "{}"), Text("The call was lost.")])
def test_a_reply_keeps_its_finish(part, finish):
    record = r.AppendMessage(Message("assistant", (part,)), finish, seq=1)
    assert stored_and_read(record)[1] == record


def test_a_damaged_count_numbers_only_the_lines_that_are_there():
    result = r.CallResult("id", (Text("a\nb"),), numbered=10**15)
    short_forms.add_numbers(result)
    assert result.content == (Text("1\ta\n2\tb"),)


async def test_only_the_stored_line_lacks_the_numbers_of_a_read(harness, model, work, home):
    (work / "a.txt").write_text("word\n" * 20)
    heard = []
    session = await harness.create_session(on_event=heard.append)
    model.add(Call("Read", {"path": "a.txt"}), "Read.", "Again.")
    await session.run("Read it.")
    await session.close()
    assert b"word\\nword" in (session_folder(home) / "agents/main/wire.jsonl").read_bytes()
    records = [event for event in heard if event.seq]
    assert records == logged(home)[-len(records) :]

    await (await harness.resume_session(session.id)).run("Once more.")
    assert model.requests[-1].results == model.requests[-2].results
    assert model.requests[-1].results[0].endswith("\n20\tword")
