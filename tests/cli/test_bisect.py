"""Finding the turn that made a command fail."""

from itertools import product

from tests.support import bash, git
from wirecode.cli.bisect import first_failure


async def test_the_version_found_fails_right_after_one_that_passes():
    for results in product([True, False], repeat=6):

        async def passes(index, results=results):
            return results[index]

        found = await first_failure(6, passes)
        if any(results):
            assert results[found - 1] and not (*results, False)[found]
        else:
            assert found is None


async def test_it_names_the_turn_and_leaves_the_workspace_alone(
    session, wirecode, model, home, work
):
    def files():
        return {path: path.stat().st_mtime_ns for path in work.rglob("*")}

    git(work, "init", "-q")
    (work / ".gitignore").write_text("node_modules/\n")
    (work / "node_modules").mkdir()
    (work / "node_modules/tool").write_text("touch litter; echo looked; ! grep -q $1 a")
    (work / "a").write_text("start\n")
    for word in ("one", "two", "three"):
        model.add(bash(f"echo {word} >> a"), "Done.", "Only talk.")
        await session.run(f"add {word}")
        await session.run("a question")
        if word == "two":
            (work / "a").write_text((work / "a").read_text() + "mine\n")
    before = files()

    def bisect(word):
        return wirecode("session", "bisect", "--check", f"sh node_modules/tool {word}")

    found = bisect("two")
    assert found.returncode == 0 and "looked" in found.stderr, found.stderr
    assert found.stdout.startswith("Turn 3 made the check fail.\n\nIts prompt:\nadd two\n")
    assert found.stdout.endswith(" one\n+two\n")
    by_hand = bisect("mine").stdout
    assert "no turn has on record made the check fail. It came before turn 5" in by_hand
    passing = bisect("nothing")
    assert passing.returncode == 1 and "The check passes" in passing.stderr
    assert files() == before and not list(home.glob("trials/*"))
    await session.rewind(2)
    assert (work / "a").read_text().split() == ["start", "one", "two", "mine"]


async def test_a_check_in_a_worktrees_copy_has_an_index_of_its_own(harness, model, work):
    git(work, "init", "-q")
    git(work, "commit", "-qm", "First", "--allow-empty")
    session = await harness.create_session(worktree="fix")
    model.add(bash("touch new"), "Done.")
    await session.run("go")
    last = (await harness.session_versions(session.id))[-1]
    trial = await harness.try_version(session.id, last.snapshot, "git add -A; git status -s", 60)
    assert trial.output == "A  new\n"
    assert git((await session.worktree()).path, "status", "-s") == "?? new\n"
