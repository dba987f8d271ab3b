import pytest

from wirecode.testing import Call
from wirecode.tools import paths
from wirecode.tools.base import ToolError


@pytest.fixture(autouse=True)
def project(work):
    for name in ("src/stats.py", "tests/unit/stats.py", "secrets/.env"):
        (work / name).parent.mkdir(parents=True)
        (work / name).write_text("x\n")


@pytest.mark.parametrize(
    ("path", "nearest"),
    [
        ("stats.py", "src/stats.py or tests/unit/stats.py"),
        ("unit/Stats.py", "tests/unit/stats.py or src/stats.py"),
        ("src/stat.py", "src/stats.py or"),
        ("src/stats.js", "src/stats.py or"),
    ],
)
async def test_a_wrong_path_names_the_nearest(call, path, nearest):
    with pytest.raises(ToolError, match=f"does not exist. Did you mean {nearest}"):
        await call("Read", path=path)
    with pytest.raises(ToolError, match=f"does not exist. Did you mean {nearest}"):
        await call("Edit", path=path, old_string="x", new_string="y")


async def test_what_the_rules_hide_is_never_named(call):
    for tool, arguments in [
        ("Read", {"path": ".env"}),
        ("Read", {"path": "secrets/.envv"}),
        ("Glob", {"pattern": "secret/*"}),
    ]:
        with pytest.raises(ToolError, match=r"does not exist\.$"):
            await call(tool, **arguments)


async def test_the_search_for_a_near_name_is_bounded(call, work, monkeypatch):
    monkeypatch.setattr(paths, "MAX_FILES", 1)
    with pytest.raises(ToolError) as error:
        await call("Read", path="stats.py")
    assert " or " not in str(error.value)


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"),
        ("l’e\u0301te\u0301/a.txt", "l'\xe9t\xe9/a.txt"),
        ("API设计.md", "API 设计.md"),
    ],
)
async def test_the_one_name_that_looks_the_same_is_opened(call, work, real, typed):
    (work / real).parent.mkdir(exist_ok=True)
    (work / real).write_text("old\n")
    assert await call("Read", path=typed) == "1\told"
    await call("Write", path=typed, content="new\n")
    assert call.action.writes == (str((work / real).resolve()),)
    assert (work / real).read_text() == "new\n"


@pytest.mark.parametrize("path", ["/path/to/stats.py", "path/to/stats.py", "/no-app/src/stats.py"])
def test_an_unattended_write_to_a_made_up_path_is_told_the_real_one(wirecode, model, work, path):
    model.add(Call("Write", {"path": path, "content": "y\n"}), "ok")
    wirecode("-p", "go")
    assert "Did you mean src/stats.py" in model.requests[1].results[0]
    assert not (work / "path").exists()


def update(name):
    return f"*** Begin Patch\n*** Update File: {name}\n@@\n-two\n+three\n*** End Patch"


async def test_several_edits_and_patches_find_near_names_as_edit_does(call, work):
    file = work.resolve() / "it’s.txt"
    file.write_text("one\n")
    edits = [{"old_string": "one", "new_string": "two"}]
    await call("MultiEdit", path="it's.txt", edits=edits)
    assert call.action.writes == (str(file),)
    await call("apply_patch", input=update("it's.txt"))
    assert call.action.writes == (str(file),)
    assert file.read_text() == "three\n"
    with pytest.raises(ToolError, match="Did you mean it’s"):
        await call("MultiEdit", path="it’s.md", edits=edits)
    with pytest.raises(ToolError, match="Did you mean it’s"):
        await call("apply_patch", input=update("it’s.md"))


async def test_a_patch_deletes_no_file_under_a_near_name(call, work):
    (work / "target").write_text("kept\n")
    (work / "it’s").symlink_to("target")
    with pytest.raises(ToolError, match="does not exist"):
        await call("apply_patch", input="*** Begin Patch\n*** Delete File: it's\n*** End Patch")
    assert (work / "target").exists()
