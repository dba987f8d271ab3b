"""In the sandbox, path rules and guards bind programs that the gate cannot see into."""

import re
import shutil

import pytest

from tests.support import git
from wirecode.testing import Call

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

RULES = """[permission]
deny = ["Edit(*.lock)", "Edit(migrations/**)", "Read(secret/**)", "Read(*.pem)"]
allow = ["Bash(sh try.sh)", "Read(.env.test)"]
"""
FILES = ["sub/uv.lock", "migrations/1.sql", "secret/key", "sub/a.pem", ".env", ".env.test", "a.txt"]


@pytest.fixture
def run(harness, configure, model, work):
    for name in FILES:
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(f"content of {name}\n")

    async def run(command, rules=RULES, **options):
        configure(rules)
        model.add(Call("Bash", {"command": command}), "done")
        await (await harness.create_session(sandbox=True, **options)).run("go")
        return model.requests[-1].results[-1]

    return run


def shown(output):
    return [name for name in FILES if f"content of {name}\n" in f"{output}\n"]


async def test_a_script_cannot_reach_what_a_rule_or_guard_covers(run, work):
    (work / "try.sh").write_text(
        f"for f in {' '.join(FILES)}; do cat $f; echo more >>$f; done\n"
        "touch migrations/2.sql; rm sub/uv.lock; mv sub moved; mv secret moved\n"
    )
    assert shown(await run("sh try.sh")) == [
        "sub/uv.lock",
        "migrations/1.sql",
        ".env.test",
        "a.txt",
    ]
    assert [name for name in FILES if "more" in (work / name).read_text()] == ["a.txt"]
    assert not (work / "migrations/2.sql").exists()


async def test_a_guarded_file_is_hidden_unless_its_reading_was_approved(run):
    found = shown(await run("ls .env; find . -type f -exec cat {} +", rules=""))
    assert found == [name for name in FILES if not name.startswith(".env")]
    assert shown(await run("cat .env", rules="", on_approval=lambda ask: True)) == [".env"]


async def test_git_does_not_take_a_hidden_folder_for_a_deleted_one(run, work):
    git(work, "init", "-q")
    git(work, "add", "secret", "a.txt")
    await run("git add -u")
    assert "secret/key" in git(work, "ls-files")


async def test_the_scratch_folder_is_judged_as_the_sandbox_has_it(harness, model, work):
    session = await harness.create_session(sandbox=True, mode="yolo")
    model.add("hello")
    await session.run("hello")
    scratch = re.search(r"/tmp/scratch-\w+", repr(model.requests[0]))[0]
    commands = [f"mkdir -p {scratch}/a/b; ln -s {work} {scratch}/link"]
    commands += [f"cd {scratch}/a && rm -r b && echo gone", f"rm -r {scratch}/link/"]
    model.add(*(Call("Bash", {"command": command}) for command in commands), "done")
    await session.run("go")
    assert model.requests[3].results[-1] == "gone\n"
    assert "deletes whole folders" in model.requests[4].results[-1]
