import asyncio
import json
import random
import shutil
from collections import Counter

import pytest

from tests.support import REPORT, alive, logged, session_folder, until
from wirecode import Harness, WirecodeError
from wirecode.core import records as r
from wirecode.core.events import Notice
from wirecode.journal import layout, writer
from wirecode.testing import Call, Fail, Reply
from wirecode.testing.script import Held


def mark(name):
    return Call("Bash", {"command": f"echo {name} >> marks"})


def story(request):
    """Answers from the conversation alone, so it fits wherever a crash left off."""
    said = " ".join(request.user_texts)
    asked = request.body.decode()
    if "Write a summary" in request.user_texts[-1]:
        return "A summary of FIRST: echo a, echo b, CHILD, Which?, echo d."
    if request.user_texts[0] == "CHILD":
        return REPORT if request.results else mark("c")
    question = {"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}
    steps = {
        "echo a": Reply("Looking.", "hmm", [mark("a"), Call("Glob", {"pattern": "*"}), mark("b")]),
        "CHILD": Call("Agent", {"prompt": "CHILD"}),
        "Which?": Call("AskUserQuestion", {"questions": [question]}),
        "echo d": mark("d"),
    }
    step = next((reply for sign, reply in steps.items() if sign not in asked), None)
    return step or ("second answer" if "SECOND" in said else "first answer")


HANDLERS = {"on_approval": lambda ask: True, "on_question": lambda ask: ["A"]}


@pytest.fixture
async def rich(configure, env, work, model):
    """The lines of a session with approvals, a subagent, a retry, steering and a compaction."""
    home = configure("[checkpoints]\nenabled = false")
    first = model.hold(Fail(500, "hiccup", {"retry-after": "0"}))
    model.script = story
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.create_session(**HANDLERS)
        await session.prompt("FIRST")
        await session.steer("STEER")
        await session.compact()
        await session.prompt("SECOND")
        first.release()
        assert (await session.idle()).text == "second answer"
    assert (work / "marks").read_text().split() == list("abcd")
    lines = [
        (json.loads(line)["seq"], log.parent.name, line)
        for log in session_folder(home).glob("agents/*/wire.jsonl")
        for line in log.read_bytes().splitlines(keepends=True)[1:]
    ]
    return home, [(agent, line) for _, agent, line in sorted(lines)]


def lay_down(folder, lines):
    shutil.rmtree(folder / "agents")
    for agent, line in [("main", b""), *lines]:
        log = folder / "agents" / agent / "wire.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            file.write(line if file.tell() else layout.header() + line)


async def test_a_log_cut_anywhere_recovers(rich, env, work, model):
    home, lines = rich
    folder, dice = session_folder(home), random.Random(1)
    for cut, (agent, next_line) in enumerate(lines):
        torn = [(agent, next_line[: dice.randrange(len(next_line))])] * (cut % 2)
        lay_down(folder, lines[:cut] + torn)
        (work / "marks").write_text("")
        before = logged(home)
        async with Harness(cwd=work, env=env) as harness:
            session = await harness.resume_session(folder.name, **HANDLERS)
            await session.recover()
            result = await session.idle()
            assert not (await session.status()).pending

        after = logged(home)
        assert after[:cut] == before and model.refused == [], cut
        accepted = {
            x.id for x in before if isinstance(x, r.TurnPrompt | r.TurnSteer) and x.origin == "user"
        }
        assert accepted <= {x.id for x in after if isinstance(x, r.Deliver)}, cut
        assert not accepted or result.status == "completed", cut
        began = {x.event.id for x in before if isinstance(x, r.LoopEvent)}
        commands = [c for x in before if isinstance(x, r.AppendMessage) for c in x.message.calls]
        ran_before = [
            c.arguments.split()[2] for c in commands if c.id in began and c.name == "Bash"
        ]
        runs = Counter(ran_before + (work / "marks").read_text().split())
        assert runs == Counter("abcd" if accepted else ""), cut


async def test_restoring_does_nothing_by_itself(rich, configure, env, work, model):
    home, lines = rich
    asked = next(n for n, (_, line) in enumerate(lines) if b"approval.asked" in line)
    lay_down(session_folder(home), lines[: asked + 1])
    events = ("SessionStart", "SessionEnd", "PreToolUse", "TurnStarted")
    configure("".join(f'[[hooks]]\nevent = "{e}"\ncommand = "touch hooked"\n' for e in events))
    (work / "marks").unlink()
    requests, before = len(model.requests), logged(home)
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.resume_session(**HANDLERS)
        await session.idle()
        assert (await session.status()).pending
    assert (len(model.requests), logged(home), list(work.iterdir())) == (requests, before, [])


@pytest.mark.parametrize(("mode", "ran"), [(None, False), ("yolo", True)])
async def test_a_pending_approval_is_judged_anew_when_nobody_is_there(rich, env, work, mode, ran):
    home, lines = rich
    asked = next(n for n, (_, line) in enumerate(lines) if b"approval.asked" in line)
    lay_down(session_folder(home), lines[: asked + 1])
    (work / "marks").unlink()
    async with Harness(cwd=work, env=env) as harness:
        session = await harness.resume_session(keep_mode=True, mode=mode)
        await session.recover()
        assert (await session.idle()).status == "completed"
    assert (work / "marks").exists() == ran


async def test_a_new_prompt_closes_the_interrupted_turn(rich, env, work, model):
    home, lines = rich
    in_child = next(n for n, (a, line) in enumerate(lines) if a != "main" and b"tool.call" in line)
    lay_down(session_folder(home), lines[: in_child + 1])
    model.script = lambda request: "fine"
    async with Harness(cwd=work, env=env) as harness:
        await (await harness.resume_session()).run("NEW")
    ends = sorted((end.agent, end.turn, end.status) for end in logged(home, r.TurnEnded))
    assert [status for _, _, status in ends] == ["cancelled"] * 2 + ["completed"] * 3
    assert [end.status for end in logged(home, r.AgentFinished)] == ["cancelled"]
    assert model.requests[-1].user_texts[-2:] == ["SECOND", "NEW"]
    closed = model.requests[-1].results[-1]
    assert "outcome unknown" in closed and 'resume="agent-0"' in closed


async def test_a_background_child_is_recovered_and_reports(harness, model, home, env, work):
    start = Call("Agent", {"prompt": "CHILD", "run_in_background": True})
    child = Held(REPORT)
    main = iter([start, "started"])
    model.script = lambda q: child if q.user_texts[0] == "CHILD" else next(main)
    session = await harness.create_session()
    await session.prompt("go")
    await until(lambda: logged(home, r.TurnEnded) and child.reached.is_set())
    copy = work.parent / "crashed"
    shutil.copytree(home, copy)
    await session.close()
    model.script = lambda q: REPORT if q.user_texts[0] == "CHILD" else "thanks"
    async with Harness(home=copy, cwd=work, env=env) as other:
        session = await other.resume_session()
        assert await session.recover()
        assert (await session.idle()).text == "thanks"
    assert REPORT.strip() in model.requests[-1].user_texts[-1]


@pytest.fixture
async def stored(harness, model, home):
    model.add(mark("a"), "Reply1", "Reply2")
    session = await harness.create_session()
    await session.run("first")
    await session.run("second")
    await session.close()
    return session_folder(home) / "agents/main/wire.jsonl"


async def test_any_one_damaged_line_is_named_and_the_rest_is_kept(stored, harness, model, work):
    lines = stored.read_bytes().splitlines(keepends=True)
    model.script = lambda request: "ok"
    for number in range(2, len(lines) + 1):
        damaged = b"".join([*lines[: number - 1], b'\x00\xff{"ty\n', *lines[number:]])
        stored.write_bytes(damaged)
        session = await harness.resume_session(stored.parts[-4])
        assert f"line {number};" in session.notices[0]
        await session.run("third")
        await session.close()
        kept = [word for word in (b'"first"', b"Reply1", b'"second"', b"Reply2") if word in damaged]
        assert all(word in model.requests[-1].body for word in kept), number
        assert stored.read_bytes().startswith(damaged)
    assert (work / "marks").read_text() == "a\n"


async def test_a_torn_last_line_is_set_aside(stored, harness, model):
    whole = stored.read_bytes()
    stored.write_bytes(whole + b'{"type":"turn.pro')
    session = await harness.resume_session()
    (aside,) = stored.parent.glob("*.torn-*")
    assert str(aside) in session.notices[0] and aside.read_bytes() == b'{"type":"turn.pro'
    assert stored.read_bytes() == whole


@pytest.mark.parametrize(
    ("header", "code"),
    [
        (b'{"type":"metadata","format":"wirecode","version":99}', "LOG_TOO_NEW"),
        (b"?", "LOG_DAMAGED"),
    ],
)
async def test_a_log_that_cannot_be_read_is_refused_untouched(stored, harness, header, code):
    content = header + b"\n" + stored.read_bytes().partition(b"\n")[2] + b"torn"
    stored.write_bytes(content)
    with pytest.raises(WirecodeError) as refused:
        await harness.resume_session()
    assert refused.value.code == code and stored.read_bytes() == content


async def test_a_second_writer_is_refused(stored, harness, env, work):
    await harness.resume_session()
    async with Harness(cwd=work, env=env) as other:
        with pytest.raises(WirecodeError, match="in use by another process"):
            await other.resume_session()


async def test_a_session_whose_folder_is_gone_opens_here(stored, env, work, model):
    shutil.rmtree(work)
    async with Harness(cwd=work.parent, env=env) as harness:
        session = await harness.resume_session(stored.parts[-4])
        assert "is gone" in session.notices[0]
        model.add(Call("Bash", {"command": "pwd"}), "ok")
        await session.run("where?")
    assert model.requests[-1].results[-1] == f"{work.parent}\n"


async def test_a_model_that_is_gone_falls_back_to_the_default(stored, harness, home):
    config = home / "config.toml"
    config.write_text(config.read_text().replace('"m"', '"n"').replace("models.m", "models.n"))
    session = await harness.resume_session()
    assert "no longer defined" in session.notices[0] and (await session.status()).model == "n"


async def test_the_list_is_only_a_cache(stored, harness):
    (listed,) = await harness.list_sessions()
    (stored.parents[2] / "summary.json").write_text("{broken")
    assert await harness.list_sessions() == [listed]
    assert (listed.title, listed.last_prompt, listed.turns) == ("first", "second", 2)


async def test_only_the_owner_can_read_a_session(stored):
    sessions = stored.parents[4]
    for path in [sessions, *sessions.rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path


async def test_the_log_is_synced_before_a_call_changes_anything(session, model, work, monkeypatch):
    synced, real = [], writer.sync_paths

    def spy(paths):
        real(paths)
        logs = [open(path).read() for path in paths if path.endswith(".jsonl")]  # noqa: SIM115
        synced.append(("".join(logs), (work / "marks").exists()))

    monkeypatch.setattr(writer, "sync_paths", spy)
    held = model.hold(mark("a"))
    model.add("ok")
    await session.prompt("go")
    assert "turn.prompt" in synced[0][0]
    held.release()
    await session.idle()
    await until(lambda: "turn.ended" in synced[-1][0])
    assert any('"tool.call"' in log and not ran for log, ran in synced)


async def test_a_command_does_not_run_if_the_log_cannot_be_synced(
    session, model, work, monkeypatch
):
    def failing(paths):
        monkeypatch.undo()
        raise OSError(5, "Input/output error")

    held = model.hold(mark("a"))
    model.add(mark("b"), "ok")
    await session.prompt("go")
    monkeypatch.setattr(writer, "sync_paths", failing)
    held.release()
    await session.idle()
    assert "Input/output error" in model.requests[1].results[0]
    assert (work / "marks").read_text().split() == ["b"]


async def test_a_cancel_ends_a_command_even_while_the_disk_is_full(session, model, home, work):
    model.add(Call("Bash", {"command": "echo $$ > pid; mv pid ready; sleep 60"}))
    await session.prompt("go")
    await until((work / "ready").exists)
    log = session_folder(home) / "agents/main/wire.jsonl"
    log.rename(aside := log.with_suffix(".aside"))
    log.symlink_to("/dev/full")
    cancelling = asyncio.ensure_future(session.cancel())
    await until(lambda: not alive(int((work / "ready").read_text())))
    aside.replace(log)
    await cancelling
    assert (await session.idle()).status == "cancelled"


async def test_on_a_full_disk_nothing_runs_until_there_is_room(session, model, home, work):
    events = []
    session.on_event(events.append)
    held = model.hold(mark("a"))
    model.add("ok")
    await session.prompt("go")
    await until(held.reached.is_set)
    log = session_folder(home) / "agents/main/wire.jsonl"
    log.rename(aside := log.with_suffix(".aside"))
    log.symlink_to("/dev/full")
    held.release()
    await until(lambda: any(isinstance(e, Notice) and "No space" in e.text for e in events))
    assert not (work / "marks").exists()
    aside.replace(log)
    assert (await session.idle()).text == "ok"
    assert (work / "marks").read_text() == "a\n"
