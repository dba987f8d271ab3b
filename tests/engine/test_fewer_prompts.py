"""Edits mode, how far an approval reaches, and what plan mode asks about."""

import pytest

from tests.support import REPORT, bash, git, logged, until
from wirecode import Approval
from wirecode.core import records as r
from wirecode.testing import Call


def write(path):
    return Call("Write", {"path": path, "content": "x"})


async def asked_about(harness, model, calls, answer, **options):
    asked = []
    session = await harness.create_session(
        on_approval=lambda ask: asked.append(ask) or answer(ask), **options
    )
    model.add(*calls, "ok")
    await session.run("go")
    await session.close()
    return asked


async def test_one_answer_frees_edits_but_no_command_or_guarded_file(harness, model, work):
    calls = [[write("a"), write("b")], write("c"), bash("echo x > d"), write(".env"), write("../e")]
    asked = await asked_about(
        harness, model, calls, lambda ask: Approval(ask.offers_edits, "edits")
    )
    assert [ask.tool for ask in asked if not ask.offers_edits] == ["Bash", "Write", "Write"]
    assert sorted(path.name for path in work.iterdir()) == ["a", "b", "c"]


async def test_edits_mode_can_be_kept_for_a_project(harness, model, home, tmp_path):
    async def asks(*names, **options):
        answer = Approval(True, "always_edits")
        return len(
            await asked_about(harness, model, map(write, names), lambda _: answer, **options)
        )

    (other := tmp_path / "other").mkdir()
    assert await asks("a", "b") == 1 and await asks("c") == 0
    assert await asks("d", mode="manual") == 1 and await asks("e", cwd=other) == 1
    for mark in home.glob("approvals/*/edits-mode"):
        mark.unlink()
    assert await asks("f") == 1


async def test_always_means_this_project_and_its_worktrees(harness, model, work, tmp_path):
    async def asks(folder, scope="once"):
        calls = [bash("mkdir -p out")]
        return bool(
            await asked_about(harness, model, calls, lambda ask: Approval(True, scope), cwd=folder)
        )

    git(work, "init", "-q")
    git(work, "commit", "-q", "--allow-empty", "-m", "first")
    git(work, "worktree", "add", "-q", "../tree")
    (other := tmp_path / "other").mkdir()
    (other / ".git").write_text((tmp_path / "tree/.git").read_text())  # it only claims to be one
    assert await asks(work, "always") and git(work, "status", "--short") == ""
    assert not await asks(work / "out") and not await asks(tmp_path / "tree")
    assert await asks(other, "everywhere")
    (third := tmp_path / "third").mkdir()
    assert not await asks(third)


async def test_plan_mode_asks_about_an_unknown_command_and_its_approval_can_free_edits(
    harness, model, work
):
    calls = [
        [
            bash("awk 'BEGIN { print 6 * 7 }'"),
            bash("touch a"),
            bash("git reset --hard"),
            write("b"),
        ],
        Call("Agent", {"prompt": "x", "subagent_type": "explore"}),
        bash("make"),
        REPORT,
        Call("ExitPlanMode", {"plan": "Write c."}),
        write("c"),
    ]
    command, plan = await asked_about(
        harness,
        model,
        calls,
        lambda ask: Approval(True, "edits" if ask.offers_edits else "once"),
        plan=True,
        allow=["Bash(awk *)"],
    )
    assert (command.rules, command.offers_edits, plan.tool) == ((), False, "ExitPlanMode")
    assert model.requests[1].results[0] == "42\n"
    assert [path.name for path in work.iterdir()] == ["c"]


async def test_the_sandbox_needs_no_approval_to_edit_and_test(harness, model, work):
    if not await harness.sandbox_works():
        pytest.skip("needs bubblewrap")
    calls = [write("a"), bash("cp a b")]
    assert await asked_about(harness, model, calls, lambda ask: False, sandbox=True) == []
    assert (work / "b").exists()


@pytest.mark.parametrize("before", [[], [Call("Agent", {"prompt": "x"})]], ids=["main", "subagent"])
async def test_a_plain_no_ends_the_turn(harness, model, home, work, before):
    session = await harness.create_session(approvals=True, allow=["Bash(touch *)"])
    model.add(*before, [bash("make"), bash("touch a")])
    await session.prompt("go")
    (asked,) = await until(lambda: logged(home, r.ApprovalAsked))
    assert await session.reject_and_stop(asked.id)
    assert (await session.idle()).status == "cancelled"
    assert len(model.requests) == len(before) + 1 and not (work / "a").exists()
