import asyncio
import os
import random
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from tests.host.sshd import sshd  # noqa: F401
from wirecode.checkpoints import restore
from wirecode.checkpoints.changes import Stretch
from wirecode.checkpoints.store import Store
from wirecode.config.schema import CheckpointsConfig
from wirecode.host.local import LocalHost
from wirecode.host.ssh import connect


@pytest.fixture
async def host(env):
    host = LocalHost(env)
    yield host
    await host.close()


@pytest.fixture
def open_store(host, work, tmp_path):
    def open_store(session="one", root=work, **limits):
        return Store(host, str(root), str(tmp_path / "store"), session, CheckpointsConfig(**limits))

    return open_store


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def git(env, work):
    def git(*args, cwd=work):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=cwd, env=env, check=True, capture_output=True)

    return git


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def state(folder):
    """Every path's kind, mode and content."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(folder))] = (
                os.readlink(path) if path.is_symlink() else (oct(mode), content)
            )
    return found


async def take(store, *also):
    return (await store.snapshot([str(path) for path in also])).id


async def plan_of(store, *spans):
    return await restore.plan_undo(await store.open(), [Stretch(*span) for span in spans])


async def apply(store, source, target):
    return await restore.apply(await store.open(), source, target)


async def undo(store, *spans):
    plan = await plan_of(store, *spans)
    done = await apply(store, plan.source, plan.target)
    assert (done.restore, done.left) == (plan.restore, {})
    return plan


LARGE = bytes(2 << 20)  # too large for an ignored file
NAMES = ["a", "b", "-rf", "two words", "it's", '"q"', "new\nline", "end\n", "*", "$(x)", "é中"]
NAMES += ["back\\slash", ":(top)", "\t", "git~1", "%s", "!"]
if os.uname().sysname == "Linux":
    NAMES.append(os.fsdecode(b"\xff\x81\x88"))


def mutate(root, dice):
    folders = [Path(parent) for parent, _, _ in os.walk(root)]
    path = dice.choice(sorted(folders)) / dice.choice(NAMES)
    if dice.random() < 0.5 and (existing := sorted(state(root))):
        path = root / dice.choice(existing)
    action = dice.choice(["file", "file", "file", "folder", "folder", "link", "mode", "delete"])
    if action == "mode" and path.exists() and not path.is_symlink():
        modes = [0o700, 0o755, 0o775] if path.is_dir() else [0o600, 0o644, 0o755, 0o444, 0o710]
        return path.chmod(dice.choice(modes))
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if action == "file":
        path.write_bytes(dice.choice([b"", b"a\r\nb\n", b"$Id$\n", dice.randbytes(40)]))
    elif action == "folder":
        path.mkdir()
        if dice.random() < 0.7:
            (path / dice.choice(NAMES)).write_bytes(dice.randbytes(4))
    elif action == "link":
        path.symlink_to(dice.choice([".", "..", "missing", *NAMES]))
    return None


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIRECODE_TEST_SEEDS", 5))))
async def test_random_changes_are_undone_and_redone_byte_for_byte(store, work, seed):
    dice = random.Random(seed)
    write(work, {".gitattributes": "* text eol=crlf ident\n"})
    states, ids = [], []
    for _ in range(4):
        for _ in range(dice.randint(8, 25)):
            mutate(work, dice)
        states.append(state(work))
        snapshot = await store.snapshot()
        assert snapshot.note == ""
        ids.append(snapshot.id)
    first = dice.randrange(3)
    plan = await undo(store, *zip(ids[first:], ids[first + 1 :], strict=False))
    assert (state(work), tuple(plan.left)) == (states[first], ())
    await apply(store, plan.target, plan.source)
    assert state(work) == states[-1]


async def test_undo_leaves_alone_what_the_user_changed_since_or_between_turns(store, work):
    write(work, dict.fromkeys(["plain", "since", "between", "untouched"], "0\n"))
    one = await take(store)
    write(work, {"plain": "1\n", "since": "1\n", "between": "1\n", "new/made": "1\n"})
    two = await take(store)
    write(work, {"between": "mine\n", "untouched": "mine\n"})
    three = await take(store)
    write(work, {"between": "2\n", "plain": "2\n"})
    four = await take(store)
    write(work, {"since": "mine\n", "new/mine": "mine\n"})

    plan = await undo(store, (one, two), (three, four))

    assert (plan.restore, tuple(plan.left)) == (("new/made", "plain"), ("between", "since"))
    assert "--- a/plain\n+++ b/plain\n@@ -1 +1 @@\n-2\n+0\n" in plan.diff
    assert {name: content for name, (_, content) in state(work).items()} == {
        "plain": b"0\n",
        "since": b"mine\n",
        "between": b"2\n",
        "untouched": b"mine\n",
        "new": None,
        "new/mine": b"mine\n",
    }
    write(work, {"plain": "mine again\n"})
    redo = await restore.plan_redo(await store.open(), plan.target, plan.source)
    assert (redo.restore, tuple(redo.left)) == (("new/made",), ("plain",))
    assert not (work / "new/made").exists()


async def test_a_folder_with_the_users_files_is_not_replaced_by_a_file(store, work):
    write(work, {"thing": "file"})
    before = await take(store)
    (work / "thing").unlink()
    write(work, {"thing/made": "1"})
    after = await take(store)
    write(work, {"thing/mine": "mine"})
    plan = await undo(store, (before, after))
    assert (tuple(plan.left), os.listdir(work / "thing")) == (("thing",), ["mine"])


async def test_nothing_is_written_through_a_symlinked_parent(store, work, tmp_path):
    write(work, {"src/gone": "0", "src/kept": "0"})
    before = await take(store)
    (work / "src/gone").unlink()
    write(work, {"src/made": "1"})
    after = await take(store)
    (work / "src").rename(tmp_path / "elsewhere")
    (work / "src").symlink_to(tmp_path / "elsewhere")
    await apply(store, after, before)
    assert sorted(os.listdir(tmp_path / "elsewhere")) == ["kept", "made"]


async def test_a_file_that_a_snapshot_did_not_cover_is_never_deleted(open_store, work):
    store = open_store(max_file_mb=1)
    write(work, {".gitignore": ".env\ncache/\n", ".env": "key", "cache/a": "a"})
    write(work, {"big": bytes(2 << 20)})
    os.mkfifo(work / "pipe")
    before = await store.snapshot()
    assert before.note == "Undo does not cover big (unreadable, or over 1 MB)"
    write(work, {".gitignore": "", "big": "small now"})
    plan = await undo(store, (before.id, await take(store)))
    assert (plan.restore, tuple(plan.left)) == ((".gitignore",), ("big",))
    assert not plan.complete
    assert sorted(state(work)) == [".env", ".gitignore", "big", "cache", "cache/a", "pipe"]


async def test_a_new_file_beside_ignored_ones_is_undone(store, work):
    write(work, {".gitignore": "*.log\n", "logs/deep/a.log": "a"})
    before = await take(store)
    write(work, {"logs/deep/made": "1", "logs/b.log": "b"})
    plan = await undo(store, (before, await take(store)))
    assert (plan.restore, tuple(plan.left)) == (("logs/b.log", "logs/deep/made"), ())


async def test_edited_files_are_covered_though_ignored_or_outside(store, work, tmp_path):
    write(tmp_path, {"work/.gitignore": "out/\n", "work/out/old": "0", "work/a": "0", "far/b": "0"})
    (tmp_path / "far/b").chmod(0o600)
    original = state(work), state(tmp_path / "far")
    touched = ["work/out/old", "work/out/new/c", "work/a", "far/b", "far/new/d"]
    before = await take(store)
    write(work, {"a": "by a command"})
    assert await store.extend(before, [str(work / "a"), str(work / "absent")]) == before
    for name in touched * 2:
        before = await store.extend(before, [str(tmp_path / name)])
        write(tmp_path, {name: "1"})
    after = await take(store, *(tmp_path / name for name in touched))
    changed = state(work), state(tmp_path / "far")

    plan = await undo(store, (before, after))
    assert (state(work), state(tmp_path / "far")) == original
    assert f"{tmp_path}/far/b" in plan.restore
    await apply(store, plan.target, plan.source)
    assert (state(work), state(tmp_path / "far")) == changed


async def test_repositories_are_covered_by_their_own_rules_and_never_written(store, work, git):
    write(work, {".gitignore": "*.gen\n", "tracked.gen": "0", "inner/.gitignore": "junk\n"})
    write(work, {"inner/a.gen": "0", "inner/junk": "0", "module/b": "0", "private": "0"})
    for folder in work, work / "inner", work / "module":
        git("init", cwd=folder)
    git("add", ".", cwd=work / "module")
    git("commit", "-m", "first", cwd=work / "module")
    git("add", "-f", "tracked.gen", "module")
    git("config", "core.fsmonitor", f"touch {work}/ran")
    write(work, {".git/info/exclude": "private\n"})
    repository = state(work / ".git")
    before = await take(store)
    names = ["inner/a.gen", "module/b", "tracked.gen", "inner/junk", "private"]
    write(work, dict.fromkeys(names, LARGE))
    after = await take(store)
    assert state(work / ".git") == repository
    git("-c", "core.fsmonitor=", "gc", "--prune=now")
    repository = state(work / ".git")

    assert list((await undo(store, (before, after))).restore) == names[:3]
    assert state(work / ".git") == repository
    assert not (work / "ran").exists()


@pytest.mark.parametrize(("rule", "restored"), [("*.log", ("a",)), ("*", ("a", "b.log"))])
async def test_a_workspace_inside_a_repository(open_store, work, git, rule, restored):
    git("init")
    write(work, {".gitignore": rule, "part/a": "0", "part/b.log": "0"})
    store = open_store(root=work / "part")
    before = await take(store)
    write(work, {"part/a": "1", "part/b.log": LARGE})
    assert (await plan_of(store, (before, await take(store)))).restore == restored


async def test_the_users_git_settings_do_not_reach_the_store(env, work, tmp_path):
    write(tmp_path, {"home/.gitconfig": '[core]\nautocrlf = true\n[filter "x"]\nclean = rev\n'})
    write(work, {".gitattributes": "* filter=x\n", "a": "ab\r\n", "ours/log": "0"})
    host = LocalHost(env | {"GIT_DIR": "/missing", "GIT_OBJECT_DIRECTORY": "/missing"})
    store = Store(
        host, str(work), str(work / "store"), "one", CheckpointsConfig(), [str(work / "ours")]
    )
    before = await take(store)
    write(work, {"a": "changed", "ours/log": "1"})
    assert (await undo(store, (before, await take(store)))).restore == ("a",)
    assert (work / "a").read_bytes() == b"ab\r\n"
    assert not any(path.stat().st_mode & 0o077 for path in (work / "store").rglob("*"))
    await host.close()


async def test_a_folder_that_is_too_large_covers_edited_files_only(open_store, work):
    store = open_store(max_files=2)
    write(work, dict.fromkeys("abc", "0"))
    before = await store.snapshot()
    assert "only files that calls name: this folder holds more than 2 files" in before.note
    wider = await store.extend(before.id, [str(work / "a")])
    write(work, dict.fromkeys("abd", "1"))
    assert (await undo(store, (wider, await take(store, work / "a")))).restore == ("a",)
    assert [(work / name).read_text() for name in "abcd"] == ["0", "1", "0", "1"]


async def test_without_git_the_note_says_so(env, work, tmp_path):
    host = LocalHost(env | {"PATH": str(work)})
    store = Store(host, str(work), str(tmp_path / "store"), "one", CheckpointsConfig())
    snapshot = await store.snapshot()
    assert (snapshot.id, snapshot.note) == ("", "Undo cannot restore files: git is not installed")
    assert await store.extend("", [str(work / "a")]) == ""


async def test_a_restore_that_was_cut_short_is_finished_by_the_next(store, work):
    write(work, {"done": "0", "waiting": "0", "swap/inner": "0"})
    original, before = state(work), await take(store)
    shutil.rmtree(work / "swap")
    write(work, {"done": "1", "waiting": "1", "swap": "1"})
    plan = await plan_of(store, (before, await take(store)))
    (work / "swap").unlink()
    write(work, {"done": "0", ".wirecode-restoring/waiting": "half"})
    done = await apply(store, plan.source, plan.target)
    assert (done.restore, tuple(done.left), state(work)) == (plan.restore, (), original)


async def test_sessions_share_a_store_whatever_a_crash_left_in_it(open_store, work, tmp_path):
    write(work, {f"file{number}": str(number) for number in range(150)})
    ids = await asyncio.gather(*(take(open_store(str(number))) for number in range(4)))
    assert len(set(ids)) == 1
    index = min((tmp_path / "store").glob("index*")).name
    write(tmp_path / "store", {f"{index}.lock": "", "packed-refs.lock": "", index: "torn"})
    write(work, {"file1": "changed"})
    store = open_store()
    await undo(store, (ids[0], await take(store)))
    assert (work / "file1").read_text() == "1"


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, (path.stat().st_mtime - 60,) * 2)


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


async def test_the_oldest_snapshots_go_when_the_store_is_full(open_store, work, tmp_path):
    store, ids = open_store(max_store_mb=1), []
    for number in range(9):
        write(work, {"data": random.Random(number).randbytes(200_000)})
        ids.append(await take(store))
        assert size(tmp_path / "store") < 1 << 20
        age(tmp_path / "store")
    plan = await undo(store, (ids[0], ids[1]), (ids[-2], ids[-1]))
    assert not plan.complete and "no longer stored" in plan.notes[0]
    assert (work / "data").read_bytes() == random.Random(7).randbytes(200_000)


async def test_forgetting_a_session_frees_all_but_what_a_fork_keeps(open_store, work, tmp_path):
    parent, fork, ids = open_store("parent"), open_store("fork"), []
    for text in "0\n", "1\n", random.Random(0).randbytes(100_000), "3\n":
        write(work, {"a": text})
        ids.append(await take(parent))
    await fork.keep(ids[:2])
    age(tmp_path / "store")
    await parent.forget()
    assert size(tmp_path / "store") < 20_000
    assert "-0\n+1\n" in await restore.patch(await fork.open(), [Stretch(ids[0], ids[1])])


async def test_a_fork_gets_the_files_of_its_turn(store, work, git, tmp_path):
    git("init")
    write(work, {".gitignore": ".env\n", "kept": "0", "gone": "0"})
    git("add", ".")
    git("commit", "-m", "first")
    (work / "gone").unlink()
    write(work, {"kept": "1", "new/file": "1", ".env": "1", "../outside": "1"})
    id = await take(store, work / ".env", tmp_path / "outside")
    expected = {name: value for name, value in state(work).items() if name[:5] != ".git/"}
    write(work, {"kept": "later", "../outside": "later"})
    git("worktree", "add", str(tmp_path / "fork"))
    await store.checkout(id, str(tmp_path / "fork"))
    assert state(tmp_path / "fork") | {".git": None} == expected | {".git": None}
    assert (tmp_path / "outside").read_text() == (work / "kept").read_text() == "later"


async def test_a_workspace_on_an_ssh_host_is_undone(request, env, work, tmp_path):
    host, root = await connect(request.getfixturevalue("sshd").target(work), env)
    store = Store(host, root, str(tmp_path / "store"), "one", CheckpointsConfig())
    dice, states, ids = random.Random(0), [], []
    for _ in range(2):
        for _ in range(30):
            mutate(work, dice)
        states.append(state(work))
        ids.append(await take(store))
    await undo(store, tuple(ids))
    await store.forget()
    await host.close()
    assert state(work) == states[0] != states[1]
