import pytest

from tests.support import REPORT, alive, bash, git, logged, session_folder, until
from wirecode import Approval, WirecodeError
from wirecode.core import records as r
from wirecode.testing import Call, Fail, Reply
from wirecode.testing.script import Held


def agent(prompt, **more):
    return Call("Agent", {"prompt": prompt, "description": prompt, **more})


def cast(model, **parts):
    """Give each agent, known by the last word of its first prompt, its own replies."""
    queues = {name: iter(replies) for name, replies in parts.items()}
    model.script = lambda request: next(queues[request.user_texts[0].split()[-1]])


def of(model, name):
    return [q for q in model.requests if q.user_texts[0].split()[-1] == name]


@pytest.fixture
def repo(work):
    (work / "a.txt").write_text("one\n")
    git(work, "init", "-qb", "trunk")
    git(work, "add", ".")
    git(work, "commit", "-qm", "the first commit")
    return work


async def test_a_child_has_its_own_context_and_hands_back_only_its_last_text(session, model, home):
    cast(
        model, main=[agent("child"), "ok"], child=[Reply("inner", calls=[bash("echo hid")]), REPORT]
    )
    await session.run("main")
    (result,) = of(model, "main")[-1].results
    assert (
        result
        == f"agent_id: agent-0\nactual_subagent_type: coder\nstatus: completed\n[summary]\n{REPORT}"
    )
    child = of(model, "child")[0]
    assert child.user_texts == ["child"]
    assert not {"Agent", "AskUserQuestion", "UpdateGoal"} & set(child.tools)
    assert (session_folder(home) / "agents/agent-0/wire.jsonl").exists()
    assert [record.seq for record in logged(home)] == [*range(1, len(logged(home)) + 1)]
    assert [usage.id for usage in (await session.status()).agents] == ["main", "agent-0"]


async def test_the_calls_of_one_reply_count_what_the_others_start(harness, model, configure):
    configure("[background]\nmax_running_tasks = 1")
    session = await harness.create_session()
    again = [agent(name, resume="agent-0") for name in ("first", "second")]
    apart = [agent(name, run_in_background=True) for name in ("left", "right")]
    main = [agent("child"), Reply(calls=again + apart), "ok", "ok"]
    cast(model, main=main, child=[REPORT, REPORT], left=[REPORT])
    await session.run("main")
    _, first, second, left, right = of(model, "main")[-1].results
    assert "status: completed" in first and "agent-0 is already running" in second
    assert "task_id: agent-1" in left and "stop one first" in right


async def test_a_short_answer_is_asked_once_to_say_more(session, model):
    cast(model, main=[agent("child"), "ok"], child=["done", "still short"])
    await session.run("main")
    assert of(model, "main")[-1].results[0].endswith("still short")


@pytest.mark.parametrize("profile", ["explore", "plan"])
async def test_reading_profiles_cannot_write_even_in_auto_mode(harness, model, repo, profile):
    attempts = [
        bash("echo x > b.txt"),
        Call("Write", {"path": "c", "content": ""}),
        bash("cat a.txt"),
    ]
    cast(model, main=[agent("child", subagent_type=profile), "ok"], child=[attempts, REPORT])
    await (await harness.create_session(mode="auto")).run("main")
    first, last = of(model, "child")
    assert ("the first commit" in first.user_texts[0]) == (profile == "explore")
    assert "read-only" in last.results[0] and "no tool" in last.results[1]
    assert last.results[2] == "one\n" and git(repo, "status", "--short") == ""


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ([Reply("half", finish="truncated")] * 4, "truncated"),
        ([Fail(402, "out of credit")], "out of credit"),
    ],
)
async def test_a_child_that_fails_says_why_and_can_be_resumed(session, model, home, ending, cause):
    cast(
        model, main=[agent("child"), agent("more", resume="agent-0"), "ok"], child=[*ending, REPORT]
    )
    await session.run("main")
    failed, resumed = of(model, "main")[-1].results
    assert "status: failed" in failed and cause in failed and 'resume="agent-0"' in failed
    first, *_, last = of(model, "child")[-1].user_texts
    assert REPORT in resumed and (first, last) == ("child", "more")
    assert [end.status for end in logged(home, r.AgentFinished)] == ["failed", "completed"]


async def test_a_child_that_runs_too_long_is_stopped(harness, configure, model):
    configure("[subagent]\ntimeout_ms = 200")
    cast(model, main=[agent("child"), "ok"], child=[Held("so far")])
    await (await harness.create_session()).run("main")
    assert "past its limit" in of(model, "main")[-1].results[0]


async def test_a_running_child_or_another_parents_cannot_be_resumed(harness, configure, model):
    configure("[subagent]\nmax_depth = 2")
    slow = Held(REPORT)
    steal = [agent("x", resume=id) for id in ("agent-1", "agent-2", "agent-9")]
    cast(
        model,
        main=[agent("middle"), agent("slow", run_in_background=True), steal, "ok", "noted"],
        middle=[agent("leaf"), REPORT],
        leaf=[REPORT],
        slow=[slow],
    )
    session = await harness.create_session()
    await session.prompt("main")
    await until(lambda: len(of(model, "main")) == 4)
    slow.release()
    await session.idle()
    foreign, running, unknown = of(model, "main")[3].results[-3:]
    assert "belongs to another agent" in foreign and "already running" in running
    assert "no subagent" in unknown and "Agent" not in of(model, "leaf")[0].tools
    assert REPORT.strip() in of(model, "main")[-1].user_texts[-1]


async def test_a_resumed_child_takes_the_parents_model_unless_it_has_its_own(
    harness, configure, model
):
    more = '[models.{0}]\nprovider = "p"\nmodel = "{0}"\nmax_context_size = 99000\n'
    home = configure(more.format("big") + more.format("cheap"))
    (home / "agents").mkdir()
    (home / "agents/scout.md").write_text("---\ndescription: Looks\nmodel: cheap\n---\nYou scout.")
    resume = [agent("x", resume="agent-0"), agent("x", resume="agent-1")]
    first = [agent("plain"), agent("scout", subagent_type="scout")]
    cast(model, main=[first, "ok", resume, "ok"], plain=[REPORT] * 2, scout=[REPORT] * 2)
    session = await harness.create_session()
    await session.run("main")
    await session.close()
    await (await harness.resume_session(model="big")).run("again")
    assert [q.json["model"] for q in of(model, "plain")] == ["scripted", "big"]
    assert [(q.json["model"], q.system) for q in of(model, "scout")] == [
        ("cheap", "You scout.")
    ] * 2


async def test_cancel_cascades(session, model, home, work):
    cast(model, main=[agent("child")], child=[bash("echo $$ > pid; mv pid ready; sleep 60")])
    await session.prompt("main")
    await until((work / "ready").exists)
    await session.cancel()
    assert not alive(int((work / "ready").read_text()))
    assert [end.status for end in logged(home, r.AgentFinished)] == ["cancelled"]
    model.add("ok")
    await session.run("go on")
    assert 'resume="agent-0"' in model.requests[-1].results[0]


async def test_children_run_side_by_side_within_their_limits(harness, configure, model, home):
    configure("[subagent]\nmax_concurrent = 2\nmax_total = 3")
    held = {name: Held(REPORT) for name in "abc"}
    cast(model, main=[[*map(agent, "abcd")], "ok"], **{name: [h] for name, h in held.items()})
    session = await harness.create_session()
    await session.prompt("main")
    await until(lambda: held["a"].reached.is_set() and held["b"].reached.is_set())
    assert not of(model, "c")
    for reply in held.values():
        reply.release()
    await session.idle()
    results = of(model, "main")[-1].results
    assert all(REPORT in result for result in results[:3]) and "limit of 3" in results[3]


async def test_edits_of_one_file_by_many_agents_all_land(session, model, work):
    names = [f"n{n}x" for n in range(8)]
    (work / "a.txt").write_text("\n".join(names))
    edit = lambda n: Call("Edit", {"path": "a.txt", "old_string": n, "new_string": n.upper()})  # noqa: E731
    cast(model, main=[[*map(agent, names)], "ok"], **{name: [edit(name), REPORT] for name in names})
    await session.run("main")
    assert (work / "a.txt").read_text() == "\n".join(names).upper()


async def test_one_budget_covers_the_children(harness, model):
    costly = Reply(calls=[bash("true")], usage={"input": 90_000})
    cast(model, main=[agent("child")], child=[costly])
    with pytest.raises(WirecodeError, match="budget"):
        await (await harness.create_session(max_tokens=50_000)).run("main")
    assert len(model.requests) == 2


async def test_childrens_approvals_share_one_queue_and_follow_the_mode(harness, model, work):
    cast(
        model,
        main=[[agent("a"), agent("b")], "ok"],
        a=[bash("touch a"), REPORT],
        b=[bash("touch b"), REPORT],
    )
    asked = []
    session = await harness.create_session(approvals=True)
    session.on_event(lambda event: isinstance(event, r.ApprovalAsked) and asked.append(event))
    await session.prompt("main")
    await until(lambda: len(asked) == 2)
    assert {ask.agent for ask in (await session.status()).asks} == {"agent-0", "agent-1"}
    await session.set_mode("yolo")
    await session.idle()
    assert sorted(path.name for path in work.iterdir()) == ["a", "b"]


async def test_a_worktree_keeps_a_coders_changes_on_a_branch(harness, model, repo):
    edit = Call("Edit", {"path": "a.txt", "old_string": "one", "new_string": "two"})
    steps = [agent("child", isolation="worktree"), agent("x", resume="agent-0"), "ok"]
    cast(model, main=steps, child=[edit, REPORT, bash("cat a.txt > b.txt"), REPORT])
    session = await harness.create_session(on_approval=lambda ask: Approval(True))
    await session.run("main")
    branch = f"wirecode/{session.id}-agent-0"
    first, second = of(model, "main")[-1].results
    assert f"branch: {branch}" in first and "a.txt" in first and "b.txt" in second
    assert (repo / "a.txt").read_text() == "one\n"
    assert git(repo, "show", f"{branch}:b.txt") == "two\n"


async def test_work_that_cannot_be_committed_is_still_reported(harness, model, repo, home):
    stray = bash("git switch -qc elsewhere; echo two > a.txt")
    cast(model, main=[agent("child", isolation="worktree"), "ok"], child=[stray, REPORT])
    await (await harness.create_session(mode="auto")).run("main")
    (tree,), (result,) = (home / "worktrees").iterdir(), of(model, "main")[-1].results
    assert REPORT in result and f"left in {tree}" in result and logged(home, r.AgentFinished)
    assert (tree / "a.txt").read_text() == "two\n"


async def test_isolation_that_is_unavailable_is_a_loud_error(session, model):
    cast(model, main=[agent("child", isolation="worktree"), "ok"])
    await session.run("main")
    assert "git" in of(model, "main")[-1].results[0] and len(model.requests) == 2
