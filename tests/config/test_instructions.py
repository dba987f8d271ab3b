import os
import re

from wirecode.config.instructions import Instructions


async def load_instructions(local, host, home, root, cwd):
    async def may_read(path):
        return True

    found = Instructions(local, host, root, may_read=may_read, covers=None)
    await found.load(home, cwd)
    return found.text, found.take_warnings()


async def test_layers_run_from_the_user_to_the_current_folder(host, home, work, put):
    paths = [home / "AGENTS.md", home.parent / ".agents/AGENTS.md"]
    names = [".kimi-code/AGENTS.md", ".wirecode/AGENTS.md", "AGENTS.md", "a/b/AGENTS.md"]
    paths += [work / name for name in names]
    for number, path in enumerate(paths):
        put(path, f"\ufeffrègle\r\n{number}\r\n")
    put(work / "other/AGENTS.md", "elsewhere")
    put(work.parent / "AGENTS.md", "above the project")
    put(work / "a/AGENTS.md", "\n")
    text, warnings = await load_instructions(host, host, str(home), str(work), str(work / "a/b"))
    layers = [f"<!-- From: {path} -->\nrègle\n{number}" for number, path in enumerate(paths)]
    assert (text, warnings) == ("\n\n".join(layers), [])


async def test_working_in_the_home_folder_repeats_nothing(host, home, put):
    put(home / "AGENTS.md", "mine")
    put(home.parent / "agents.md", "lower case")
    text, _ = await load_instructions(host, host, str(home), host.home, host.home)
    assert re.findall("-->\n(.*)", text) == ["mine", "lower case"]


async def test_a_long_file_warns_and_is_not_cut(host, home, work, put):
    put(work / "AGENTS.md", "x" * 40_960)
    text, warnings = await load_instructions(host, host, str(home), str(work), str(work))
    assert text.endswith("x" * 40_960)
    assert "40 KiB" in warnings[0]


async def test_a_link_must_lead_to_markdown_and_a_pipe_is_refused(host, home, work, put):
    (work / "AGENTS.md").symlink_to(put(home.parent / "private", "secret"))
    (home / "AGENTS.md").symlink_to(put(home.parent / "dotfiles/rules.md", "linked"))
    (work / ".wirecode").mkdir()
    os.mkfifo(work / ".wirecode/AGENTS.md")
    text, warnings = await load_instructions(host, host, str(home), str(work), str(work))
    assert re.findall("-->\n(.*)", text) == ["linked"]
    assert "cannot be read" in warnings[0]
    assert "is a link" in warnings[1]


async def test_imports_are_followed_once_and_not_from_code(host, home, work, put):
    put(work / "CLAUDE.md", "See @docs/a.md, @bob and @gone.md.\n`x @b.md`\n```\n@b.md\n```")
    put(work / "docs/a.md", "A @../CLAUDE.md @../package.json")
    put(work / "package.json", "{}")
    put(work / "b.md", "B")
    text, [warning] = await load_instructions(host, host, str(home), str(work), str(work))
    names = ["CLAUDE.md", "docs/a.md", "package.json"]
    assert re.findall("From: (.*) -->", text) == [str(work / name) for name in names]
    assert "gone.md: does not exist" in warning


async def test_a_chain_of_imports_ends_at_its_limit(host, home, work, put):
    put(work / "CLAUDE.md", "@1.md")
    for number in range(1, 9):
        put(work / f"{number}.md", f"@{number + 1}.md")
    text, [warning] = await load_instructions(host, host, str(home), str(work), str(work))
    assert text.count("From:") == 6
    assert "6.md: is past the limit" in warning
