import asyncio
import json

import pytest

from tests.support import session_folder
from wirecode import WirecodeError
from wirecode.core.events import AssistantDelta
from wirecode.testing import Call, Reply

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


@pytest.mark.parametrize(
    "prompt", ["Create levy.py, like tax.py.", "Write a Python script called `levy.py` for it."]
)
async def test_a_new_file_is_drafted(run, model, work, prompt):
    levy = TAX.replace("vat", "levy")
    model.add(f"```python\n{levy}```\nRun it:\n```sh\npython3 levy.py\n```")
    assert (await run(prompt)).startswith("Changed levy.py.")
    assert ((work / "levy.py").read_text(), (work / "tax.py").read_text()) == (levy, TAX)


async def test_a_new_file_replaces_none_that_the_model_was_not_shown(run, model, work):
    long = "rate = 1\n" * 2000
    (work / "levy.py").write_text(long)
    model.add(draft(TAX, "levy.py"), answer("It exists."))
    with pytest.raises(WirecodeError, match="changed no file"):
        await run("Create levy.py")
    assert (work / "levy.py").read_text() == long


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
    assert "```\ntoo low\n```" in first.user_texts[0] and "net * 0.3" in second.user_texts[0]
    assert first.system != second.system
    assert "exit 1" in (work / "test.sh").read_text()
    verified = wirecode("session", "verify", session_folder(home).name)
    assert verified.returncode == 0, verified.stdout


async def test_a_first_draft_sees_the_test_and_the_code_and_no_more(run, model, work):
    (work / "run_tests.sh").write_text("echo ======; python3 test_tax.py\n")
    (work / "test_tax.py").write_text("from tax import vat\n\nassert vat(1) == 0.4\n")
    model.add(rate("0.3"), rate("0.40"))
    await run("`sh run_tests.sh` fails. Fix the bug.")
    first, second = (each.user_texts[0] for each in model.requests)
    assert first.startswith("test_tax.py\n```") and "tax.py has a logic bug" in first
    assert "AssertionError" in first and "======" not in first
    assert "echo ======" in second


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


@pytest.mark.parametrize(
    "saved", [TAX.rstrip(), TAX.replace("\n", "\r\n"), f"\ufeff{TAX}", f"{TAX}\n"]
)
async def test_a_file_keeps_its_form(run, model, work, saved):
    (work / "tax.py").write_bytes(saved.encode())
    model.add(rate("0.3"))
    await run("Fix tax.py")
    assert (work / "tax.py").read_bytes() == saved.replace("0.2", "0.3").encode()


async def test_a_file_that_a_draft_could_not_keep_gets_none(run, model, work):
    (work / "tax.py").write_bytes(TAX.replace("\n", "\r\n", 1).encode())
    model.add(action("Edit", path="tax.py", old_string="0.2", new_string="0.3"), answer("Done."))
    assert await run("Fix tax.py") == "Done."


async def test_a_model_that_is_not_small_is_guided_too(harness, configure, model, work):
    (work / "tax.py").write_text(TAX)
    configure("guided = true")
    model.add(Call("Read", {"path": "tax.py"}), rate("0.3"))
    session = await harness.create_session(mode="auto")
    assert (await session.run("Fix tax.py")).startswith("Changed tax.py.")


async def test_a_file_that_is_to_be_left_alone_is(run, model, work):
    (work / "bill.py").write_text("print(5, 6)\n")
    model.add(rate("0.3") + "\n" + draft("print(5, 7)\n", "bill.py"))
    assert (await run("Fix tax.py. Don't touch bill.py.")).startswith("Changed tax.py. ")
    assert (work / "bill.py").read_text() == "print(5, 6)\n"


async def test_the_turn_fails_if_one_of_two_files_is_left_out(run, model, work):
    (work / "bill.py").write_text("print(5)\n")
    model.add(rate("0.3"), rate("0.3"), rate("0.3"), answer("Done."))
    with pytest.raises(WirecodeError, match=r"change to bill\.py"):
        await run("Fix tax.py, and add 6 to bill.py")
    assert "change to bill.py" in model.requests[1].user_texts[0]


async def test_tests_that_passed_run_again_after_a_change(run, model, work):
    (work / "test.sh").write_text("grep 0.2 tax.py\n")
    write = action("Write", path="tax.py", content=TAX.replace("0.2", "0.3"))
    model.add(write, *["No idea."] * 3, answer("Done."))
    with pytest.raises(WirecodeError, match="still fails"):
        await run("Change tax.py. `sh test.sh` must pass.")


async def test_tests_that_a_signal_ends_have_failed(run, model, work):
    (work / "test.sh").write_text("kill -9 $$\n")
    model.add(rate("0.3"), rate("0.4"), rate("0.5"), answer("Done."))
    with pytest.raises(WirecodeError, match="still fails"):
        await run("`sh test.sh` fails. Fix tax.py")


async def test_a_command_may_mend_the_tests(run, model, work):
    (work / "test.sh").write_text("test -e data\n")
    model.add(*["No idea."] * 3, action("Bash", command="touch data"), *[answer("Done.")] * 2)
    assert await run("`sh test.sh` fails. Fix tax.py") == "Done."


async def test_a_plan_is_no_failure(run, model):
    model.add(answer("I would raise the rate."))
    assert await run("Fix tax.py", plan=True) == "I would raise the rate."


async def test_a_draft_is_given_its_folders_instructions(run, model, work):
    (work / "lib").mkdir()
    (work / "lib/AGENTS.md").write_text("Rates are fractions." + " " * 3000)
    (work / "tax.py").rename(work / "lib/tax.py")
    model.add(rate("0.3"))
    assert (await run("Fix lib/tax.py")).startswith("Changed lib/tax.py.")
    assert "Rates are fractions." in model.requests[0].user_texts[0]


async def test_a_draft_is_not_told_to_fit_the_output_schema(run, model):
    model.add(rate("0.3"), answer("30"))
    assert await run("Fix tax.py", output_schema={"type": "integer"}) == "30"
    assert "JSON" not in model.requests[0].system


@pytest.fixture
async def guided(harness, configure, work):
    (work / "tax.py").write_text(TAX)
    configure(f'{GUIDED}\n[models.big]\nprovider = "p"\nmodel = "big"\nmax_context_size = 200000')
    return await harness.create_session(mode="auto")


async def test_words_that_join_the_turn_are_part_of_its_request(guided, model):
    held = model.hold(rate("0.3"))
    model.add(answer("It is a fraction already."))
    await guided.prompt("Fix tax.py")
    await asyncio.to_thread(held.reached.wait)
    await guided.steer("Use a fraction.")
    held.release()
    assert (await guided.idle()).status == "completed"
    assert kinds(model) == ["draft", "action"]


async def test_a_file_that_changed_meanwhile_is_read_and_drafted_again(guided, model, work):
    held = model.hold(rate("0.3"))
    model.add(action("Read", path="tax.py"), draft(f"{TAX}LOW = 0.1\n".replace("0.2", "0.3")))
    await guided.prompt("Fix tax.py")
    await asyncio.to_thread(held.reached.wait)
    (work / "tax.py").write_text(f"{TAX}LOW = 0.1\n")
    held.release()
    await guided.idle()
    assert (work / "tax.py").read_text() == f"{TAX}LOW = 0.1\n".replace("0.2", "0.3")


async def test_a_goal_outlasts_a_turn_without_a_change(guided, model):
    model.add(answer("Thinking."), action("UpdateGoal", status="complete"), answer("It was right."))
    await guided.start_goal("Fix the rate")
    assert (await guided.idle()).status == "completed"
    assert len(model.requests) == 3


async def test_a_draft_counts_after_a_change_of_model(guided, model, work):
    held = model.hold(rate("0.3"))
    model.add("Done.")
    await guided.prompt("Fix tax.py")
    await asyncio.to_thread(held.reached.wait)
    await guided.set_model("big")
    held.release()
    await guided.idle()
    assert (work / "tax.py").read_text() == TAX.replace("0.2", "0.3")


async def test_a_summary_does_not_lose_the_request(guided, model, work):
    reads = [action("Grep", pattern=word) for word in ("a", "b", "c")]
    full = Reply(action("Read", path="tax.py"), usage={"input": 190_000, "output": 5})
    model.add(*reads, full, *[draft(TAX)] * 3, answer("I am to mend the levy."), answer("Done."))
    with pytest.raises(WirecodeError, match="changed no file"):
        await guided.run("Fix the levy")
    assert kinds(model)[4:7] == ["draft"] * 3
    assert "replaced by this summary" in model.requests[-1].user_texts[0]


async def test_the_model_answers_a_hook_that_objects(run, model):
    once = "test -e asked || { touch asked; echo Say why. >&2; exit 2; }"
    model.add(rate("0.3"), answer("The law changed."))
    said = await run("Fix tax.py", f'[[hooks]]\nevent = "Stop"\ncommand = "{once}"')
    assert said == "The law changed."


def test_undo_takes_a_draft_back(wirecode, configure, model, work):
    home = configure(GUIDED)
    (work / "tax.py").write_text(TAX)
    model.add(rate("0.3"))
    assert wirecode("-p", "Fix tax.py").returncode == 0
    assert "0.3" in (work / "tax.py").read_text()
    undone = wirecode("session", "rewind", session_folder(home).name, "--turns", "1", "--yes")
    assert undone.returncode == 0, undone.stderr
    assert (work / "tax.py").read_text() == TAX
