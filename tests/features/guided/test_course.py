import json

import pytest

from tests.support import session_folder
from wirecode import WirecodeError
from wirecode.core.events import AssistantDelta
from wirecode.testing import Reply

GUIDED = 'small = true\nguided = true\ntool_calls = "constrained"'
TAX = "def vat(net):\n    return net * 0.2\n"


def action(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


def answer(text):
    return action("final answer", text=text)


def draft(content, path="tax.py"):
    return f"The rate is wrong.\n\n{path}\n```python\n{content}```"


def rate(value):
    return draft(TAX.replace("0.2", value))


def kinds(model):
    return ["action" if "response_format" in each.json else "draft" for each in model.requests]


@pytest.fixture
def run(harness, configure, work):
    (work / "tax.py").write_text(TAX)

    async def run(prompt, settings="", **options):
        configure(f"{GUIDED}\n{settings}")
        session = await harness.create_session(**{"mode": "auto"} | options)
        return await session.run(prompt)

    return run


async def test_one_draft_makes_the_change(run, model, work):
    model.add(rate("0.3"))
    events = []
    said = await run("Set the rate in tax.py to 30%.", on_event=events.append)
    assert said == "Changed tax.py. The change has not been run."
    assert (work / "tax.py").read_text() == TAX.replace("0.2", "0.3")
    (request,) = model.requests
    assert request.user_texts == [f"tax.py\n```\n{TAX}```\n\nSet the rate in tax.py to 30%."]
    assert "JSON" not in request.system and not request.tools and kinds(model) == ["draft"]
    assert "".join(e.text for e in events if isinstance(e, AssistantDelta)) == rate("0.3")


async def test_a_question_gets_no_draft(run, model):
    model.add(answer("20%."))
    assert await run("Which rate does tax.py use?") == "20%."
    assert kinds(model) == ["action"]


async def test_a_draft_is_given_the_users_instructions(run, model, work):
    (work / "AGENTS.md").write_text("Rates are fractions.")
    model.add(rate("0.3"))
    hook = '[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "echo It is 2031."'
    await run("Fix tax.py", hook)
    assert "Rates are fractions." in model.requests[0].system
    assert "It is 2031." in model.requests[0].user_texts[0]


async def test_the_tests_run_first_and_after_each_draft(run, model, work, wirecode, home):
    (work / "test.sh").write_text("grep 0.4 tax.py || { echo too low; exit 1; }\n")
    bent = draft("grep 0.3 tax.py || { echo too low; exit 0; }\n", "test.sh")
    model.add(f"{rate('0.3')}\n\n{bent}", rate("0.4"))
    assert await run("`sh test.sh` fails. Fix tax.py") == "Changed tax.py. `sh test.sh` passes."
    first, second = model.requests
    assert "too low\n[Exit code 1.]" in first.user_texts[0] and "net * 0.3" in second.user_texts[0]
    assert first.system != second.system
    assert "exit 1" in (work / "test.sh").read_text()
    verified = wirecode("session", "verify", session_folder(home).name)
    assert verified.returncode == 0, verified.stdout


async def test_the_turn_fails_while_the_tests_do(run, model, work):
    (work / "test.sh").write_text("exit 1\n")
    model.add(rate("0.3"), rate("0.4"), rate("0.5"), answer("Fixed."))
    with pytest.raises(WirecodeError, match=r"`sh test\.sh` still fails"):
        await run("`sh test.sh` fails. Fix tax.py")
    assert kinds(model) == ["draft"] * 3 + ["action"]
    assert b"expert programmer" not in model.requests[-1].body


async def test_it_fails_if_nothing_was_changed(run, model):
    model.add(*[draft(TAX)] * 3, answer("Fixed."))
    with pytest.raises(WirecodeError, match="changed no file"):
        await run("Fix tax.py")
    assert "do not repeat it" in model.requests[1].user_texts[0]


async def test_a_model_that_only_wanders_is_stopped(run, model):
    model.add(*(action("Grep", pattern=f"word{number}") for number in range(30)))
    with pytest.raises(WirecodeError, match="changed no file"):
        await run("Fix the login")
    assert len(model.requests) == 24


async def test_broken_syntax_gets_another_draft(run, model, work):
    model.add(rate("(0.3"), rate("0.3"))
    await run("Fix tax.py")
    assert "Syntax error" in model.requests[1].user_texts[0]
    assert (work / "tax.py").read_text() == TAX.replace("0.2", "0.3")


async def test_a_missing_import_gets_another_draft(run, model, work):
    text = TAX.replace("0.2", "math.pi")
    model.add(draft(text), draft(f"import math\n\n{text}"))
    await run("Fix tax.py")
    assert "tax.py uses `math`" in model.requests[1].user_texts[0]
    assert (work / "tax.py").read_text() == f"import math\n\n{text}"


async def test_the_turn_fails_if_the_syntax_stays_broken(run, model):
    model.add(rate("(0.3"), "No idea.", "No idea.", answer("Fixed."))
    with pytest.raises(WirecodeError, match=r"syntax error in tax\.py"):
        await run("Fix tax.py")


async def test_a_renaming_that_misses_a_file_gets_another_draft(run, model, work):
    bill = "from tax import vat\n\nprint(vat(5))\n"
    (work / "bill.py").write_text(bill)
    model.add(draft(TAX.replace("vat", "levy")), draft(bill.replace("vat", "levy"), "bill.py"))
    said = await run("Rename vat to levy in tax.py and bill.py")
    assert "`vat` is still in bill.py." in model.requests[1].user_texts[0]
    assert said.startswith("Changed tax.py, bill.py.")


async def test_a_fragment_is_given_back_to_be_made_whole(run, model, work):
    (work / "bill.py").write_text("from tax import vat\n\nprint(vat(5))\n")
    whole = "from tax import vat\n\nprint(vat(5))\nprint(vat(6))\n"
    fragment = draft("print(vat(6))\n", "bill.py")
    model.add(f"{rate('0.3')}\n{fragment}", draft(whole, "bill.py"))
    await run("Fix tax.py, and add 6 to bill.py")
    assert "Apply this suggestion" in model.requests[1].user_texts[0]
    assert (work / "bill.py").read_text() == whole


async def test_a_file_that_the_model_finds_is_drafted_too(run, model, work):
    model.add(action("Read", path=str(work / "tax.py")), rate("0.3"))
    assert (await run("Fix the levy")).startswith("Changed tax.py.")
    assert kinds(model) == ["action", "draft"]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Fix tax.py and commit it.", rate("0.3")),
        ("Fix tax.py and levy.py.", rate("0.3")),
        ("Fix tax.py", Reply(f"{rate('0.3')}\n```\nimport", finish="truncated")),
    ],
)
async def test_the_model_goes_on_if_more_may_be_left(run, model, prompt, reply):
    model.add(reply, answer("All done."))
    assert await run(prompt) == "All done."


async def test_rules_judge_a_draft_and_a_refusal_gets_no_other(run, model, work):
    model.add(rate("0.3"), answer("It was refused."))
    with pytest.raises(WirecodeError, match="changed no file"):
        await run("Fix tax.py", '[[permission.deny]]\npattern = "Write(tax.py)"')
    assert (work / "tax.py").read_text() == TAX and kinds(model) == ["draft", "action"]


async def test_the_model_answers_a_hook_that_objects(run, model):
    once = "test -e asked || { touch asked; echo Say why. >&2; exit 2; }"
    model.add(rate("0.3"), answer("The law changed."))
    said = await run("Fix tax.py", f'[[hooks]]\nevent = "Stop"\ncommand = "{once}"')
    assert said == "The law changed."
