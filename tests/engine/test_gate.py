"""Rules, approvals, trust and the sandbox, as they bind real calls."""

import shutil

import pytest

from tests.support import KEY, REPORT, bash, git, logged, until
from wirecode import Approval, Harness
from wirecode.core import records as r
from wirecode.testing import Call

DENY = '[[permission.rules]]\ndecision = "deny"\npattern = "Bash(touch *)"\nreason = "not here"'


def write(path):
    return Call("Write", {"path": str(path), "content": "x"})


@pytest.mark.parametrize("mode", ["manual", "yolo", "auto"])
async def test_a_deny_rule_binds_every_agent_in_every_mode(harness, configure, model, work, mode):
    configure(DENY)
    model.add(
        bash("true && touch a"), Call("Agent", {"prompt": "x"}), bash("touch b"), REPORT, "ok"
    )
    await (await harness.create_session(mode=mode, on_approval=lambda ask: True)).run("go")
    assert "not here" in model.requests[1].results[0] and "not here" in model.requests[3].results[0]
    assert list(work.iterdir()) == []


async def test_manual_mode_asks_before_changes_only(harness, model, work):
    asked = []
    session = await harness.create_session(on_approval=lambda ask: asked.append(ask) or False)
    model.add([bash("ls"), Call("Glob", {"pattern": "*"}), write("a.txt"), bash("make")], "ok")
    await session.run("go")
    assert [(ask.tool, ask.preview.kind) for ask in asked] == [
        ("Write", "diff"),
        ("Bash", "command"),
    ]
    assert "rejected" in model.requests[1].results[2] and list(work.iterdir()) == []


@pytest.mark.parametrize(
    ("scope", "asks"), [("once", [2, 1]), ("session", [1, 1]), ("always", [1, 0])]
)
async def test_how_long_an_approval_lasts(harness, model, scope, asks):
    for calls, expected in zip([2, 1], asks, strict=True):
        asked = []
        session = await harness.create_session(
            on_approval=lambda ask, asked=asked: asked.append(ask) or Approval(True, scope)
        )
        model.add(*[bash("mkdir -p out")] * calls, "ok")
        await session.run("go")
        assert len(asked) == expected


async def test_with_nobody_to_ask_a_call_is_refused_with_the_flag_that_allows_it(
    harness, model, work
):
    outside = work.parent / "elsewhere"
    outside.mkdir()
    model.add([write("in.txt"), write(outside / "out.txt"), bash("git reset --hard")], "ok")
    session = await harness.create_session()
    await session.run("go")
    _, beyond, destructive = model.requests[1].results
    assert "--add-dir" in beyond and "--auto" in destructive and "rejected" not in destructive
    assert (work / "in.txt").exists() and not (outside / "out.txt").exists()
    await session.add_dir("../elsewhere")
    model.add(write(outside / "out.txt"), "ok")
    await session.run("again")
    assert (outside / "out.txt").exists()


async def test_a_person_does_not_inherit_a_headless_mode(harness, model):
    async def reopened_mode(**options):
        session = await harness.resume_session(**options)
        mode = (await session.status()).mode
        await session.close()
        return mode

    model.add("ok")
    session = await harness.create_session(mode="auto")
    await session.run("go")
    await session.close()
    assert await reopened_mode(keep_mode=True) == "auto"
    assert await reopened_mode(approvals=True) == "manual"
    assert await reopened_mode(approvals=True, mode="yolo") == "yolo"
    assert await reopened_mode(approvals=True) == "yolo"


async def test_a_target_that_changed_after_its_approval_is_asked_about_again(harness, model, work):
    asked = []

    def swap(ask):
        asked.append(ask.subject)
        if len(asked) == 1:
            (work / "a.txt").symlink_to(work.parent / "victim")
        return len(asked) == 1

    model.add(write("a.txt"), "ok")
    await (await harness.create_session(on_approval=swap)).run("go")
    assert asked == [str(work / "a.txt"), str(work.parent / "victim")]
    assert not (work.parent / "victim").exists()


async def test_a_call_is_judged_again_after_the_calls_before_it(session, model, work):
    model.add([bash("ln -s .. up"), write("up/victim")], "ok")
    await session.run("go")
    assert "Refused" in model.requests[1].results[1] and not (work.parent / "victim").exists()


async def test_cancelling_withdraws_a_pending_approval(harness, model, home):
    session = await harness.create_session(approvals=True)
    model.add(bash("make"))
    await session.prompt("go")
    (asked,) = await until(lambda: logged(home, r.ApprovalAsked))
    await session.cancel()
    assert (await session.status()).asks == [] and not await session.approve(asked.id)


async def test_a_projects_hooks_run_only_while_it_is_trusted(harness, model, work):
    async def hook_ran():
        model.add("ok")
        session = await harness.create_session()
        await session.run("go")
        ran = (work / "hooked").exists()
        assert ran or "wirecode trust" in session.notices[0]
        (work / "hooked").unlink(missing_ok=True)
        return ran

    (work / ".wirecode").mkdir()
    config = work / ".wirecode/config.toml"
    config.write_text('[[hooks]]\nevent = "SessionStart"\ncommand = "touch hooked"\n')
    assert not await hook_ran()
    await harness.trust((await harness.project()).digest)
    assert await hook_ran()
    config.write_text(config.read_text() + "timeout = 5\n")
    assert not await hook_ran()


needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


@needs_bubblewrap
async def test_sandboxed_commands_need_no_approval_but_leaving_does(harness, model, home, work):
    git(work, "init", "-q")
    asked = []
    session = await harness.create_session(
        sandbox=True, on_approval=lambda a: asked.append(a) or True
    )
    escape = f"touch ../out; cat {home}/config.toml; mkdir .wirecode/x; touch .git/hooks/x"
    fetch = Call("FetchURL", {"url": model.url})
    model.add(bash("touch in"), bash(escape), write("../written"), fetch)
    model.add(bash("touch ../allowed", unsandboxed=True), "ok")
    await session.run("go")
    results = model.requests[-1].results
    assert "default_model" not in results[1] and "Refused" in results[2] and "Refused" in results[3]
    assert sorted(path.name for path in work.parent.iterdir()) == ["allowed", "home", "work"]
    assert sorted(path.name for path in work.iterdir()) == [".git", "in"]
    assert not (work / ".git/hooks/x").exists()
    assert [ask.subject for ask in asked] == [escape, "touch ../allowed"]  # it names our keys
    assert (await session.rewind()).restored == (str(work.parent / "allowed"), "in")
    await session.close()
    assert (await (await harness.resume_session(session.id)).status()).sandbox


@needs_bubblewrap
async def test_a_goals_check_runs_in_the_sandbox(harness, model, work):
    session = await harness.create_session(sandbox=True)
    model.add(Call("UpdateGoal", {"status": "complete"}), "ok")
    await session.start_goal("go", until="touch checked; touch ../out; true")
    await session.idle()
    assert (work / "checked").exists() and not (work.parent / "out").exists()


async def test_a_sandbox_that_is_unavailable_refuses_to_start(home, env, work):
    (work / "sh").symlink_to("/bin/sh")
    async with Harness(cwd=work, env=env | {"PATH": str(work)}) as harness:
        with pytest.raises(Exception, match="bubblewrap"):
            await harness.create_session(sandbox=True)


async def test_nobody_is_asked_about_a_call_that_is_bound_to_fail(harness, model, work):
    (work / "old.txt").write_text("old")
    asked = []
    edit = {"path": "new.txt", "old_string": "x", "new_string": "y"}
    doomed = [write("old.txt"), Call("Edit", edit)]
    model.add(doomed, [write("new.txt"), Call("Edit", edit)], "ok")
    session = await harness.create_session(on_approval=lambda ask: asked.append(ask.tool) or True)
    await session.run("go")
    assert asked == ["Write", "Edit"] and (work / "new.txt").read_text() == "y"
    assert "not read it" in model.requests[1].results[0]


async def test_a_key_that_the_model_could_not_see_is_not_overwritten(session, model, work):
    (work / "settings").write_text(f"key = {KEY}")
    model.add(Call("Read", {"path": "settings"}), write("settings"), "ok")
    await session.run("go")
    assert "hidden from you" in model.requests[2].results[1]
    assert KEY in (work / "settings").read_text()
