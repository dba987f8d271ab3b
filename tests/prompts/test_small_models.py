import json

import pytest

from wirecode.core.events import Notice
from wirecode.testing import Call

SMALL = "small = true"
CONSTRAINED = 'small = true\ntool_calls = "constrained"'
ANSWER = "final answer"


def action(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


def offered(request):
    choices = request.json["response_format"]["json_schema"]["schema"]["anyOf"]
    return {choice["properties"]["name"]["const"] for choice in choices}


@pytest.fixture
def project(work):
    (work / "src").mkdir()
    (work / "src/tax.py").write_text("def vat(net):\n    return net * 0.2\n")
    (work / "src/mail.py").write_text("def send(letter):\n    print(letter)\n")
    (work / "src/huge.py").write_text("vat = 1\n" * 2000)
    (work / "src/ids.py").write_text("TAX_ID = 7\n")
    (work / "src/form.py").write_text("from ids import TAX_ID\n")
    (work / "README.md").write_text("# Bills\n")
    return work


async def test_a_small_model_gets_few_plain_tools(harness, configure, model):
    configure(SMALL)
    model.add("ok")
    await (await harness.create_session()).run("hi")
    (request,) = model.requests
    assert request.tools == ["Read", "Write", "Edit", "Grep", "Bash"]
    assert b"line_offset" not in request.body and len(request.body) < 2500


@pytest.mark.parametrize(
    ("prompt", "attached"),
    [
        ("Fix tax.py, huge.py and missing.py.", ["src/tax.py"]),
        ("See ./src/mail.py and .env", ["src/mail.py"]),
        ("Sending a letter prints it", ["src/mail.py"]),
        ("Rename TAX_ID everywhere", ["src/form.py", "src/ids.py"]),
        ("form.py crashes", ["src/form.py", "src/ids.py"]),
        ("Say so in the README and in tax.py", ["README.md", "src/tax.py"]),
        ("Good morning", []),
    ],
)
async def test_it_is_shown_the_small_files_that_the_prompt_is_about(
    harness, configure, model, project, prompt, attached
):
    configure(SMALL)
    (project / ".env").write_text("letter=secret\n")
    model.add("ok")
    await (await harness.create_session()).run(prompt)
    said = "".join(model.requests[0].user_texts)
    assert said.count("<file ") == len(attached)
    assert all((project / path).read_text() in said for path in attached)


@pytest.mark.parametrize("decision", ["deny", "ask"])
@pytest.mark.parametrize("prompt", ["Fix src/mail.py", "Sending a letter prints it"])
async def test_a_file_that_a_rule_guards_is_not_shown(
    harness, configure, model, project, decision, prompt
):
    configure(f'{SMALL}\n[[permission.{decision}]]\npattern = "Read(src/mail.py)"')
    model.add("ok")
    await (await harness.create_session()).run(prompt)
    assert b"print(letter)" not in model.requests[0].body


async def test_a_rewritten_file_keeps_its_last_line_break(harness, configure, model, project):
    configure(SMALL)
    model.add(Call("Write", {"path": "src/tax.py", "content": "def vat(net):\n    return 0"}), "ok")
    await (await harness.create_session()).run("Fix src/tax.py")
    assert (project / "src/tax.py").read_text() == "def vat(net):\n    return 0\n"


async def test_its_searches_show_the_lines(harness, configure, model, project):
    configure(SMALL)
    model.add(Call("Grep", {"pattern": "print"}), "ok")
    await (await harness.create_session()).run("go")
    assert "print(letter)" in model.requests[1].results[0]


async def test_instructions_and_skills_are_cut_to_the_window_with_a_notice(
    harness, configure, model, work
):
    home = configure(SMALL, window=4096)
    model.window = 4096
    (work / "AGENTS.md").write_text("First rule.\n" + "Another rule.\n" * 2000 + "Last rule.\n")
    (home / "skills").mkdir()
    for number in range(100):
        (home / f"skills/skill-{number}.md").write_text("Does one thing well. " * 20)
    model.add("ok")
    events = []
    session = await harness.create_session(on_event=events.append)
    assert await session.run("go") == "ok"
    (request,) = model.requests
    assert "First rule." in request.system and "Last rule." in request.system
    notices = [event.text for event in events if isinstance(event, Notice)]
    assert [text.partition(" was cut")[0] for text in notices] == ["AGENTS.md"]
    assert "more with SearchLibrary" in request.system and "SearchLibrary" in request.tools


async def test_the_schema_keeps_it_from_its_usual_mistakes(harness, configure, model, project):
    configure(CONSTRAINED)
    model.add(
        *[action("Write", path="src/tax.py", content="RATE = 1\n")] * 2,  # loses a function
        action("Edit", path="src/tax.py", old_string="0.2", new_string="(0.3"),
        action("Edit", path="src/tax.py", old_string="(0.3", new_string="0.3"),
        *[action("Bash", command="true"), action("Grep", pattern="letter")] * 2,
        action(ANSWER, text="Done."),
    )
    await (await harness.create_session()).run("Fix the rate in src/tax.py")
    first, refused, refused_again, broken, mended, *_, looping = map(offered, model.requests)
    assert first == {"Read", "Write", "Grep", "Bash"}
    assert refused == {"Read", "Write", "Edit", "Grep", "Bash"}
    assert refused_again == {"Read", "Edit", "Grep", "Bash"}
    assert ANSWER not in broken and ANSWER in mended
    assert looping == {"Read", "Write", ANSWER}


async def test_a_question_may_be_answered_at_once(harness, configure, model, project):
    configure(CONSTRAINED)
    model.add(action(ANSWER, text="20%."))
    await (await harness.create_session()).run("What rate does src/tax.py add?")
    (request,) = model.requests
    assert ANSWER in offered(request)
    assert request.user_texts[0].startswith(r'{"path": "src/tax.py", "content": "def vat(net):\n')


async def test_writing_a_file_back_as_it_was_is_no_change(harness, configure, model, project):
    configure(CONSTRAINED)
    same = action("Write", path="src/tax.py", content=(project / "src/tax.py").read_text())
    model.add(same, action(ANSWER, text="Done."))
    await (await harness.create_session()).run("Fix src/tax.py")
    assert "Nothing changed" in model.requests[1].user_texts[-1]
    assert ANSWER not in offered(model.requests[1])
