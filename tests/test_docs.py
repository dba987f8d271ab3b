"""The manual against the code.

The tables of config keys, records and SDK methods are checked in config/, journal/ and sdk/.
"""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from wirecode.cli.completion import every_command
from wirecode.cli.main import COMMANDS
from wirecode.config.schema import HOOK_EVENTS
from wirecode.core.errors import WirecodeError
from wirecode.features.table import features
from wirecode.tools import table
from wirecode.tools.builtin import BUILTIN
from wirecode.tui import commands

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/reference"
PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}
FLAG = r"(?<![\w-])--?[A-Za-z][\w-]*"


def rows(page, heading):
    """The cells of each row, in a page's tables whose first column has this heading."""
    text = PAGES[REFERENCE / page]
    tables = re.findall(rf"^\| {heading} \|.*\n\|[-:|]+\n((?:\|.*\n)+)", text, re.MULTILINE)
    assert tables, f"{page} has no table of {heading}"
    lines = "".join(tables).splitlines()
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def linked(cell):
    """The text of each page that a cell of a reference page links to."""
    return [PAGES[(REFERENCE / path).resolve()] for path in re.findall(r"[\w./-]+\.md", cell)]


def prose(text):
    return re.sub(r"(?ms)^```.*?^```", "", text)


def flags(parser):
    shown = [action for action in parser._actions if action.help != "==SUPPRESS=="]
    return [action.option_strings for action in shown if action.option_strings]


def subcommands(parser):
    return next((a.choices for a in parser._actions if isinstance(a.choices, dict)), {})


def family(parser):
    return [parser, *(each for sub in subcommands(parser).values() for each in family(sub))]


@pytest.fixture(scope="module")
def root():
    return every_command()


def test_the_table_of_flags_is_the_parsers(root):
    listed = {f for row in rows("command-line.md", "Flag") for f in re.findall(FLAG, row[0])}
    assert listed == {flag for spellings in flags(root) for flag in spellings}


def test_each_commands_page_names_its_actions_and_flags(root):
    pages = {
        name: cell + "".join(linked(cell))
        for names, cell in rows("command-line.md", "Command")
        for name in re.findall(r"`wirecode (\w+)`", names)
    }
    assert pages.keys() == COMMANDS.keys()
    missing = []
    for name, text in pages.items():
        parser, words = subcommands(root)[name], set(re.findall(r"[\w-]+", text))
        own = [f for each in family(parser) for f in flags(each) if f not in flags(root)]
        for spellings in [*own, *([action] for action in subcommands(parser))]:
            if words.isdisjoint(spellings):
                missing.append(f"{name} {spellings[-1]}")
    assert missing == []


def test_every_command_line_in_the_manual_parses(root):
    refused, seen = [], 0
    for path, text in PAGES.items():
        blocks = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", text))
        for line in re.findall(r"(?m)(?:^|[.|] )wirecode( [^|<>\n]*)", blocks):
            seen += 1
            try:
                root.parse_args(shlex.split(line, comments=True))
            except WirecodeError as error:
                refused.append(f"{path.name}: {error}")
        # In running text a command may be partial, so only its flags are looked at.
        for first, rest in re.findall(r"`wirecode ([\w-]+)([^`]*)`", prose(text)):
            parsers = family(subcommands(root)[first]) if first in COMMANDS else [root]
            known = {flag for each in parsers for flag in each._option_string_actions}
            typed = re.findall(FLAG, rest) + [first] * (first not in [*COMMANDS, "help"])
            refused += [f"{path.name}: {flag}" for flag in typed if flag not in known]
    assert seen and refused == []


def test_the_tools_and_their_parameters():
    def parameters(cell):
        outermost = re.sub(r"\(.*?\)", "", cell)
        return set(re.findall(r"[\w-]+\??", " ".join(re.findall(r"`(.*?)`", outermost))))

    def declared(schema):
        return {
            name + "?" * (name not in schema.get("required", ())) for name in schema["properties"]
        }

    listed = {row[0]: parameters(row[1]) for row in rows("tools.md", "Tool")}
    entries = [*BUILTIN, *(entry for feature in features() for entry in feature.tools)]
    assert listed == {entry.name: declared(table.build(entry).spec.parameters) for entry in entries}


async def test_the_slash_commands(session):
    typed = " ".join(row[0] for row in rows("terminal.md", "Command"))
    known = commands.with_own(await session.commands())
    assert set(re.findall(r"`/([a-z-]+)", typed)) == {command.name for command in known}


def test_the_hook_events():
    listed = {name for row in rows("hooks.md", "Event") for name in row[0].split(", ")}
    assert listed == set(HOOK_EVENTS)


def test_the_parts_that_come_from_the_code_are_current():
    pages = runpy.run_path(str(ROOT / "scripts/write-reference"))["pages"]()
    stale = [path.name for path, text in pages.items() if text != PAGES[path]]
    assert pages and stale == [], "run scripts/write-reference"


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {(index.parent / path).resolve() for path in re.findall(r"\((.*?\.md)", PAGES[index])}
    assert PAGES.keys() - listed == {ROOT / "README.md", index}


def test_the_first_day_and_the_guides_stay_short():
    guides = [ROOT / "docs/first-day.md", *ROOT.glob("docs/guides/*.md")]
    assert sum(len(PAGES[path].split()) for path in guides) < 5000


def test_no_command_installs_wirecode_by_name():
    """It is not published, so that name would fetch somebody else's package."""
    by_name = r"(?:(?:pipx?|uv tool) (?:install|run)|uv add|uvx)(?: --[\w-]+)* ['\"]?wirecode\b"
    sources = {path: path.read_text() for path in ROOT.glob("src/**/*.py")}
    assert [path for path, text in (PAGES | sources).items() if re.search(by_name, text)] == []


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", prose(PAGES[path]))
        return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}

    broken, reached = [], set()
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\(([^:#)]*)(?:#([^)]*))?\)", prose(text)):
            reached.add(target := (path.parent / file).resolve() if file else path)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
        broken += [
            src for src in re.findall(r'<img src="(.*?)"', text) if not (ROOT / src).exists()
        ]
    assert broken == []
    assert PAGES.keys() - reached <= {ROOT / "README.md"}


def test_every_source_file_that_the_manual_names_exists():
    named = re.findall(r"`([\w-]+/[\w/-]+\.py)`", prose("".join(PAGES.values())))
    there = [
        name
        for name in named
        if any((ROOT / base / name).exists() for base in (".", "src/wirecode"))
    ]
    recipes = {"src/wirecode/tools/line_count.py", "src/wirecode/features/bookmarks/__init__.py"}
    assert set(named) - set(there) <= recipes
