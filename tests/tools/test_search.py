import asyncio
import os
import shutil

import pytest

from wirecode.tools import search
from wirecode.tools.base import ToolError

FILES = {
    ".git/config": "needle\n",
    ".git/info/exclude": "local.txt\n",
    ".gitignore": "*.log\r\nbuild/\r\n!keep.log\r\n",
    ".env": "KEY=needle\n",
    ".ci/run": "needle\n",
    "a.py": "one\nneedle needle\nthree\nfour\nfive\nNEEDLE\n",
    "blob.bin": "\0needle\n",
    "build/out.py": "needle\n",
    "keep.log": "needle\n",
    "local.txt": "needle\n",
    "src/.gitignore": "/made.py\n",
    "src/b c.rs": "\ufeffneedle é\r\nend\r\n",
    "src/deep/made.py": "needle\n",
    "src/made.py": "needle\n",
    "src/x.log": "needle\n",
}
ALL = [".ci/run", "a.py", "keep.log", "src/b c.rs", "src/deep/made.py"]


@pytest.fixture(params=["ripgrep", "walk"], autouse=True)
def project(request, call, work, env):
    if request.param == "walk":
        call.context.host.which = lambda program: asyncio.sleep(0)
    elif not shutil.which("rg", path=env["PATH"]):
        pytest.skip("ripgrep is not installed")
    for age, (name, text) in enumerate(FILES.items()):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(text.encode())
        os.utime(work / name, (age, age))
    (work.parent / ".gitignore").write_text("*.py\n")  # outside the repository
    (work / "link").symlink_to(".env")
    os.mkfifo(work / "pipe")


CONTENT = {"output_mode": "content"}


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ({}, ALL),
        ({"path": "src"}, ALL[3:]),
        ({"path": "build"}, ["build/out.py"]),
        ({"glob": "*.{py,log}"}, ["a.py", "keep.log", "src/deep/made.py"]),
        ({"glob": "!src/**"}, ALL[:3]),
        ({"type": "rust"}, ["src/b c.rs"]),
        ({"glob": "*.log", "include_ignored": True}, ["keep.log", "src/x.log"]),
        ({"pattern": "KEY", "include_ignored": True}, ["[No matches.]"]),
        ({"pattern": "--x'; $(y)"}, ["[No matches.]"]),
        ({"head_limit": 2, "offset": 1}, [*ALL[1:3], "[More follows. Continue with offset=3.]"]),
        ({"offset": 9}, ["[Nothing after the first 5.]"]),
        ({"path": "a.py", "-i": True, "output_mode": "count_matches"}, ["a.py:3"]),
        (CONTENT | {"pattern": "^needle é$"}, ["src/b c.rs", "1:needle é"]),
        (CONTENT | {"path": "a.py", "-n": False}, ["needle needle"]),
        ({"path": "a.py"}, ["2:needle needle"]),
        (
            CONTENT | {"path": "a.py", "-i": True, "-B": 1},
            ["1-one", "2:needle needle", "5-five", "6:NEEDLE"],
        ),
        (
            CONTENT | {"pattern": "three.four", "multiline": True, "-A": 1},
            ["a.py", "3:three", "4:four", "5-five"],
        ),
    ],
)
async def test_grep(call, arguments, lines):
    assert (await call("Grep", **{"pattern": "needle"} | arguments)).split("\n") == lines


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ({"pattern": "*.py"}, ["src/deep/made.py", "a.py"]),
        ({"pattern": "./*.py"}, ["a.py"]),
        ({"pattern": "src/*"}, ["src/b c.rs", "src/.gitignore"]),
        ({"pattern": "../*.py", "path": "src"}, ["a.py"]),
        ({"pattern": "**/*.log", "include_ignored": True}, ["src/x.log", "keep.log"]),
        ({"pattern": "*.py", "offset": 1}, ["a.py"]),
        ({"pattern": "config", "include_ignored": True}, ["[No matches.]"]),
    ],
)
async def test_glob(call, arguments, lines):
    assert (await call("Glob", **arguments)).split("\n") == lines


async def test_an_absolute_glob_declares_the_folder_that_it_reads(call, work):
    assert await call("Glob", pattern=f"{work}/src/**/*.rs") == "src/b c.rs"
    assert call.action.reads == (str(work.resolve() / "src"),)


async def test_ignore_files_count_outside_a_repository(call, work):
    shutil.rmtree(work / ".git")
    assert await call("Glob", pattern="*.{log,py}") == "keep.log"


async def test_long_lines_and_endless_matches_are_cut(call, work):
    (work / "min.js").write_bytes((b"\xff" + b"x" * 5000 + b"\n") * 500)
    text = await call("Grep", pattern="xxx", output_mode="content", head_limit=0)
    assert text.startswith(f"min.js\n1:\ufffd{'x' * 499}…\n")
    assert len(text) < 42_000 and "Continue with offset=" in text


async def test_mistakes_are_named(call):
    with pytest.raises(ToolError, match="regex parse error"):
        await call("Grep", pattern="(")
    with pytest.raises(ToolError, match="pipe is not a file or a directory"):
        await call("Grep", pattern="x", path="pipe")
    with pytest.raises(ToolError, match="gone does not exist"):
        await call("Glob", pattern="*", path="gone")


async def test_a_slow_search_returns_what_it_has(monkeypatch):
    async def rows():
        yield search.SearchRow("first")
        await asyncio.Event().wait()

    monkeypatch.setattr(search, "TIMEOUT_S", 0.01)
    assert (await search.page(rows(), 0, 10, "file", 100)).text.startswith("first\n[Stopped after")


async def test_a_match_far_along_a_line_is_shown(call, work):
    (work / "min.js").write_text(f"{'é' * 5000}findMe(){'y' * 5000}\n")
    text = await call("Grep", pattern="findMe", path="min.js")
    assert text == f"1:[from column 4875] …{'é' * 125}findMe(){'y' * 367}…"


async def test_a_page_fits_the_window_and_the_next_one_names_its_file_again(call, work):
    (work / "many").write_text("".join(f"hay {n} {'.' * 50}\n" for n in range(200)))
    call.state.setup.window = 4096
    first = await call("Grep", pattern="hay", **CONTENT)
    shown = first.count("hay")
    assert len(first) < 2100 and first.count("many") == 1 and f"offset={shown}." in first
    assert (await call("Grep", pattern="hay", offset=shown, **CONTENT)).startswith(
        f"many\n{shown + 1}:hay {shown} "
    )


async def test_a_sentence_for_a_pattern_leads_to_its_words(call):
    text = await call("Grep", pattern="where the KEY for three is")
    assert "not a description" in text and text.endswith("there is `three` in a.py.]")


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("app/[id]/*.tsx", "app/[id]/page.tsx"),
        ("**/[id]/page.tsx", "app/[id]/page.tsx"),
        ("linked/*.py", "src/deep/made.py"),
        ("build/*.py", "build/out.py"),
    ],
)
async def test_a_folder_that_the_glob_spells_out_is_searched(call, work, glob, found):
    (work / "app/[id]").mkdir(parents=True)
    (work / "app/[id]/page.tsx").write_text("needle\n")
    (work / "linked").symlink_to("src/deep")
    assert await call("Glob", pattern=glob) == found
    assert await call("Grep", pattern="needle", glob=glob) == found


async def test_a_wrong_folder_or_name_leads_to_the_nearest(call):
    with pytest.raises(ToolError, match=r"deep/ does not exist. Did you mean src/deep\?"):
        await call("Glob", pattern="deep/*.py")
    with pytest.raises(ToolError, match=r"Did you mean a.py\?"):
        await call("Grep", pattern="x", path="src/a.py")
    assert (
        await call("Glob", pattern="made.js") == "[No matches. The nearest names: src/deep/made.py]"
    )


async def test_a_call_taken_for_a_pattern_gets_a_hint(call, work):
    (work / "a.py").write_text("total(0)\n")
    assert r"write \( and \)" in await call("Grep", pattern="total(0)")
    assert "a.py" in await call("Grep", pattern=r"total\(0\)")
