import io
import re
import zipfile
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from tests.support import REPORT, bash, logged, until
from wirecode.core.records import LoopEvent
from wirecode.journal.verify import verify
from wirecode.testing import Call, Fail, Reply

MARKUP = "</pre></title><script>alert(1)</script>\n```\n# not a heading \x1b[2J"


@pytest.fixture
async def folder(session, model, work):
    (work / "page").write_text(MARKUP)
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    read = Reply(thinking="Let me see.", calls=[Call("Read", {"path": "page"})])
    model.add(read, Call("Agent", {"prompt": "help", "description": "<i>aid</i>"}), REPORT)
    model.add("**Done** <b>x</b> ![](http://example.com/a) [b](javascript:alert(1))", "Regretted")
    await session.prompt(MARKUP, images=[picture.getvalue()])
    await session.idle()
    await session.run("a mistake")
    await session.rewind()
    return (await session.status()).folder


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


async def test_markdown_has_the_conversation_and_keeps_output_in_its_place(folder, session):
    text = (await session.export("markdown")).decode()
    assert all(part in text for part in ("Let me see.", "**Read page**", "**Done**", REPORT))
    assert not any(part in text for part in ("a mistake", "Regretted", "\x1b"))
    names = [tag for tag, _ in tags(MarkdownIt().render(text))]
    assert (names.count("h1"), "script" in names, "i" in names) == (2, False, False)


async def test_the_page_loads_nothing_and_shows_markup_as_text(folder, session):
    page = (await session.export("html")).decode()
    found = tags(page)
    assert not {"script", "b", "i"} & {tag for tag, _ in found}
    assert [a["src"][:26] for _, a in found if "src" in a] == ["data:image/png;base64,iVBO"]
    assert not any("javascript" in a.get("href", "") for _, a in found)
    assert "<strong>Done</strong>" in page
    assert "&lt;script&gt;alert(1)" in page


async def test_the_zip_unpacks_to_a_whole_session(folder, session, tmp_path):
    zipfile.ZipFile(io.BytesIO(await session.export("zip"))).extractall(tmp_path)
    report = verify(str(tmp_path / session.id))
    assert report == verify(folder)
    assert report.problems == []
    assert report.requests == 5


async def test_the_subagent_of_an_undone_turn_is_left_out_until_a_redo(session, model):
    model.add("kept", Call("Agent", {"prompt": "help", "description": "aid"}), REPORT, "dropped")
    await session.run("one")
    await session.run("two")
    await session.rewind()
    text = (await session.export()).decode()
    assert "kept" in text
    assert not any(part in text for part in ("Subagent", REPORT, "dropped"))
    await session.redo()
    assert "# Subagent" in (await session.export()).decode()


async def test_a_closed_session_exports_as_it_did_while_open(harness, session, model):
    model.add("seen")
    await session.shell("echo $((6 * 7))th")
    await session.run("look")
    exported = await session.export()
    await session.close()
    assert exported.count(b"42th") == 1
    assert await harness.export_session(session.id[:6]) == exported
    assert await harness.export_session() == exported


async def test_the_page_shows_calls_and_failures_as_they_were(harness, model, work, home):
    (work / "log").write_text("\x1b[31mred\x1b[0m\n1\n2\n3\n4\n-- old\n")
    session = await harness.create_session(mode="auto")
    edit = Call("Edit", {"path": "log", "old_string": "-- old", "new_string": "++ 你\nnext"})
    reply = Reply("**注意\uff1a**标题 and 2 * 3", calls=[Call("Read", {"path": "log"}), edit])
    model.add(reply, Fail(400, "long " * 60 + "cause"), bash("sleep 100"))
    await session.prompt("one")
    await session.idle()
    await session.prompt("two")
    await until(lambda: len(logged(home, LoopEvent)) == 5)
    page = (await session.export("html")).decode()
    assert "<strong>注意\uff1a</strong>标题 and 2 * 3" in page
    assert "new_string:\n  ++ 你\n  next" in page
    assert re.findall(r"<(?:ins|del)>(.*?)<", page) == ["--- old", "+++ 你", "+next"]
    assert "[31m" not in page
    assert re.search(r'class="failure">Turn 1 failed: .*cause', page)
    assert '"unfinished"><summary>Bash sleep 100 (running' in page
