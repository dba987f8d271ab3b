import asyncio
import shutil
import sys
from pathlib import Path

import pytest

from wirecode.config.load import parse
from wirecode.config.schema import CheckConfig
from wirecode.core.errors import WirecodeError
from wirecode.testing import Call
from wirecode.tools.base import ToolError

LINT = "echo >> runs; ! grep -Hn bad {file}"


@pytest.fixture
def check(call, work):
    (work / "a.txt").write_text("one\nbad\nthree\n")

    def configure(command, **more):
        call.context.config.checks = [CheckConfig("*.txt", command, **more)]

    return configure


async def notes(call, old, new, path="a.txt"):
    return (await call("Edit", path=path, old_string=old, new_string=new)).split("\n")[1:]


async def test_only_what_is_new_is_reported_although_lines_move(call, check, work):
    check(LINT)
    assert await notes(call, "one", "zero\none") == []
    assert (await notes(call, "zero", "bad\nzero"))[1:] == ["a.txt:1:bad"]
    assert (work / "runs").read_text() == "\n" * 3  # the second edit needed no baseline
    (work / "a.txt").write_text("bad thing\none\n")
    assert await notes(call, "one", "two") == []
    await call("Write", path="other.md", content="bad\n")
    assert (work / "runs").read_text() == "\n" * 5


async def test_a_real_linter_with_excerpts_and_totals(call, work):
    ruff = Path(sys.executable).with_name("ruff")
    call.context.config.checks = [
        CheckConfig("*.py", f"{ruff} check --isolated --select F {{file}}")
    ]
    (work / "a.py").write_text("import os\nx = 1\n")
    found = await notes(call, "x = 1", "x = y", "a.py")
    assert found[1:] == ["a.py:2:5: F821 Undefined name `y`"]
    assert await notes(call, "x = y", "x = 2", "a.py") == []
    assert await notes(call, "import os\n", "", "a.py") == []


async def test_a_check_of_the_whole_project_reports_other_files(call, check, work):
    check("grep -q one a.txt || { echo 'b.txt:7: one is gone'; exit 1; }")
    assert (await notes(call, "one", "1"))[1:] == ["b.txt:7: one is gone"]


@pytest.mark.parametrize("form", ["{file}", "'{file}'", '"{file}"'])
@pytest.mark.parametrize("name", ["-v.txt", "it's $(touch ran); `x`.txt"])
async def test_a_file_name_stays_text(call, check, work, form, name):
    check(f"! grep -Hn bad {form}")
    assert (await call("Write", path=name, content="bad\n")).endswith(f"{name}:1:bad")
    assert not (work / "ran").exists()


@pytest.mark.parametrize(
    ("command", "more", "said"),
    [
        ("no-such-linter {file}", {}, "not found"),
        ("sleep 30", {"timeout": 0.1}, "took over 0.1 s"),
        ("yes", {}, "printed over 4 MiB"),
        ("echo No module named lint; exit 1", {}, "No module named lint"),
        ("grep -q one {file}", {}, "now exits with 1"),
    ],
)
async def test_a_check_without_a_verdict_says_so(call, check, work, command, more, said):
    check(command, **more)
    (note,) = await notes(call, "one", "1")
    assert said in note and (work / "a.txt").read_text().startswith("1\n")


async def test_a_long_report_is_cut(call, check):
    check(LINT)
    found = await notes(call, "one", "bad line\n" * 2000)
    assert len("\n".join(found)) < 4300 and found[-1].endswith("more lines]")


async def test_what_is_saved_while_a_check_runs_is_not_overwritten(call, check, work):
    check("echo mine >> {file}")
    with pytest.raises(ToolError, match="changed while the checks ran"):
        await notes(call, "one", "1")
    assert (work / "a.txt").read_text().endswith("mine\n")


async def test_changes_made_together_are_each_blamed_for_their_own(call, check):
    check("! grep -Hn bad *.txt")
    results = await asyncio.gather(
        call("Write", path="b.txt", content="bad\n"), call("Write", path="c.txt", content="bad\n")
    )
    assert [text.split("\n")[2:] for text in results] == [["b.txt:1:bad"], ["c.txt:1:bad"]]


def test_a_projects_checks_run_only_once_trusted(wirecode, model, work):
    (work / ".wirecode").mkdir()
    (work / ".wirecode/config.toml").write_text(f'[[checks]]\nglob = "*.txt"\ncommand = "{LINT}"\n')
    model.add(Call("Write", {"path": "a.txt", "content": "bad\n"}), "ok")
    wirecode("-p", "go")
    assert not (work / "runs").exists()
    assert f"check *.txt: {LINT}" in wirecode("trust", "--yes").stdout
    model.add(Call("Write", {"path": "b.txt", "content": "bad\n"}), "ok")
    wirecode("-p", "go")
    assert model.requests[-1].results[0].endswith("b.txt:1:bad")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_a_check_is_confined_to_the_sandbox(wirecode, configure, model, env):
    configure(f'[[checks]]\nglob = "*"\ncommand = "touch ~/escaped; {LINT}"')
    model.add(Call("Write", {"path": "a.txt", "content": "bad\n"}), "ok")
    wirecode("--sandbox", "-p", "go")
    assert "a.txt:1:bad" in model.requests[-1].results[0]
    assert not Path(env["HOME"], "escaped").exists()


def configured(glob, command="lint"):
    text = f'[[checks]]\nglob = "{glob}"\ncommand = "{command}"\n'
    return parse(text.encode(), "config.toml")[0].checks[0]


@pytest.mark.parametrize(("written", "glob"), [(" *.{c,h} ", "*.{c,h}"), ("src/", "src/**")])
def test_a_glob_is_read_as_it_is_meant(written, glob):
    assert configured(written).glob == glob


@pytest.mark.parametrize(
    ("glob", "command", "cause"),
    [
        ("*.py, *.pyi", "lint", "not one glob"),
        ("*.py", "ruff\xa0check", "no-break space"),
        ("*.py", " ", "blank"),
    ],
)
def test_a_check_that_could_never_work_stops_the_start(glob, command, cause):
    with pytest.raises(WirecodeError, match=cause):
        configured(glob, command)


async def test_a_deletion_runs_the_checks_of_the_whole_project(call, work):
    (work / "a.txt").write_text("x\n")
    call.context.config.checks = [
        CheckConfig("*.txt", "test -e a.txt"),
        CheckConfig("*.txt", "touch ran {file}"),
    ]
    result = await call(
        "apply_patch", input="*** Begin Patch\n*** Delete File: a.txt\n*** End Patch"
    )
    assert "passed before this change" in result and not list(work.iterdir())
