"""Having changes reviewed."""

import asyncio
import json

import pytest

from tests.support import bash, git, until
from wirecode.core.errors import WirecodeError
from wirecode.testing import Call

LINES = "".join(f"line {n}\n" for n in range(1, 21))


def answer(*findings):
    return json.dumps({"summary": "Nearly right.", "findings": findings})


def finding(path="a.txt", severity="high", **more):
    return {"path": path, "line": 12, "severity": severity, "title": "Wrong word"} | more


@pytest.fixture(autouse=True)
def changed(work):
    (work / "a.txt").write_text(LINES)
    git(work, "init", "-qb", "main")
    git(work, "add", "-A")
    git(work, "commit", "-qm", "first")
    (work / "a.txt").write_text(LINES.replace("line 12", "twelve"))


async def test_a_reviewer_only_reads_and_the_agent_hears_of_its_findings(harness, model, work):
    (work / ".env").write_text("TOKEN=hidden-one\n")
    (work / "plans.txt").write_text("hidden-two\n")
    session = await harness.create_session(mode="auto", deny=["Read(plans.txt)"])
    good = answer(finding(severity="low"), finding(f"{work}/a.txt", end_line=13, body="Mend it."))
    model.add(
        "Hello.",
        [Call("Write", {"path": "x", "content": ""}), bash("touch y")],
        "It all looks fine to me, really.",
        answer(finding("nowhere.txt")),
        f"```json\n{good}\n```",
        "Mended.",
    )
    await session.run("an earlier prompt")
    result = await session.run_command("/review the spelling")
    assert result.text == (
        "Review of the working tree: 2 findings\n\nNearly right.\n\n"
        "1. a.txt:12-13 [high] Wrong word\n   Mend it.\n\n2. a.txt:12 [low] Wrong word"
    )
    assert len(result.data["review"]["notes"]) == 2
    sent = model.requests[-1].body.decode()
    assert "  12 +twelve" in sent and "the spelling" in sent and "no file nowhere.txt" in sent
    assert "hidden-" not in sent and "an earlier prompt" not in sent
    assert not (work / "x").exists() and not (work / "y").exists()

    await session.idle()
    assert len(model.requests) == 5
    await session.run("fix the first")
    assert "1. a.txt:12-13" in model.requests[-1].body.decode()
    assert not (await harness.verify_session(session.id)).problems


async def test_a_review_that_is_stopped_or_makes_no_sense_fails(session, model):
    model.hold(answer())
    reviewing = asyncio.ensure_future(session.run_command("/review"))
    await until(lambda: model.requests)
    await session.cancel()
    with pytest.raises(WirecodeError, match="did not finish: the user interrupted"):
        await reviewing
    model.add(*[answer(finding(line=0))] * 4)
    with pytest.raises(WirecodeError, match=r"After 4 tries .*findings\[0\]\.line"):
        await session.run_command("/review working")


async def test_a_users_own_review_command_keeps_its_name(harness, model, work):
    (work / ".claude/commands").mkdir(parents=True)
    (work / ".claude/commands/review.md").write_text("Review it my way.\n")
    session = await harness.create_session()
    assert await session.run_command("/review") is None
    model.add(answer())
    assert "no findings" in (await session.run_command("/wirecode:review")).text


def test_the_command_reviews_a_branch_or_a_commit(wirecode, model, work):
    git(work, "switch", "-qc", "topic")
    git(work, "commit", "-qam", "second")
    model.add(answer(finding()), answer())
    printed = json.loads(wirecode("review", "--base", "main", "--json").stdout)
    assert printed["findings"] == [finding(end_line=12, body="")]
    assert printed["usage"]["output"] and printed["about"] == "this branch since main"
    assert wirecode("review", "--commit", "HEAD").stdout.startswith("Review of commit ")
    failed = wirecode("review", "--base", "nope", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["findings"]) == (1, None)
