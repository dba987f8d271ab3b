"""How requests and drafts are understood."""

import pytest

from wirecode.features.guided import wishes
from wirecode.features.guided.blocks import changes

SHAPE = """\
import math


class Circle:
    def area(self):
        return math.pi * self.r

    def girth(self):
        return 2 * math.pi * self.r"""
SCRIPT = '#!/bin/sh\nname="$1"\necho "Hello, $name"'
FILES = {"src/shape.py": SHAPE, "greet.sh": SCRIPT}
SQUARED = SHAPE.replace("pi * self.r\n", "pi * self.r**2\n")
METHOD = "def area(self):\n    return math.pi * self.r**2"


def applied(draft, request="Fix it."):
    files = dict(FILES)
    for tool, arguments in changes(draft, FILES, request):
        path = arguments["path"]
        if tool == "Write":
            files[path] = arguments["content"].removesuffix("\n")
        else:
            files[path] = files[path].replace(arguments["old_string"], arguments["new_string"])
    return {path: text for path, text in files.items() if text != FILES[path]}


def fenced(text, language="python"):
    return f"```{language}\n{text}\n```\n"


def indented(text):
    return "".join(f"    {line}" for line in text.splitlines(keepends=True))


@pytest.mark.parametrize(
    "draft",
    [
        fenced(SQUARED),
        f"**shape.py**\n{fenced(SQUARED)}Run it:\n{fenced('python3 src/shape.py', 'sh')}",
        fenced(f"# src/shape.py\n{SQUARED}"),
        f"1. Change it:\n{indented(fenced(SQUARED))}",
        f"Before:\n{fenced(SHAPE)}After:\n{fenced(SQUARED)}It was:\n{fenced(SHAPE)}",
        f"{fenced(SQUARED.replace('**2', '**3'))}No, rather:\n{fenced(SQUARED)}",
        f"{fenced(SQUARED)}greet.sh stays:\n{fenced(SCRIPT, 'sh')}",
        fenced(SQUARED.replace("\n\n\n", "\n\n")),
        fenced(METHOD),
        fenced(indented(METHOD)),
        fenced(f"class Circle:\n    # ... other methods\n{indented(METHOD)}"),
    ],
)
def test_a_block_changes_the_file_that_it_is_a_version_of(draft):
    assert applied(draft) == {"src/shape.py": SQUARED}


@pytest.mark.parametrize(
    "draft",
    [
        "Square the radius.",
        f"```python\n{SQUARED}",
        f"```\n{SHAPE}\n\nIt should be:\n{fenced(SQUARED, '')}",
        fenced('name="${1:-world}"', "sh"),
        fenced('#!/bin/sh\nname="${1:-world}"', "sh"),
        fenced(SQUARED.partition("    def girth")[0]),
        fenced(SQUARED.replace("        return 2 * math.pi * self.r", "        # ... unchanged")),
        fenced("\n".join(f"+{line}" for line in SQUARED.splitlines()), "diff"),
        fenced(SHAPE.replace("\n\n\n", "\n\n")),
        f"Put this in ring.py:\n{fenced(SHAPE.replace('Circle', 'Ring'))}",
    ],
)
def test_a_fragment_or_another_file_changes_nothing(draft):
    assert applied(draft) == {}


@pytest.mark.parametrize("mark", ["```", "````"])
def test_a_file_may_hold_blocks_of_its_own(mark):
    text = f"Instal it:\n\n{fenced('pip install demo', 'sh')}\nThen import it."
    mended = text.replace("Instal", "Install")
    found = changes(f"{mark}markdown\n{mended}\n{mark}", {"README.md": text}, "Fix it.")
    assert found == [("Write", {"path": "README.md", "content": f"{mended}\n"})]


def test_a_block_that_does_not_fit_its_file_goes_to_no_other():
    files = FILES | {"a.json": '{"self": "area"}'}
    assert changes(fenced("def area(self):"), files, "Fix it.") == []


@pytest.mark.parametrize("head", ["function add(a, b) {", "function add(a, b = 0) {"])
def test_a_long_fragment_does_not_replace_a_short_file(head):
    text = "function add(a, b) {\n  return a - b;\n}\nexports.add = add;"
    block = f"{head}\n  if (!a) {{\n    return b;\n  }}\n  return a + b;\n}}"
    assert "Write" not in dict(changes(fenced(block, "js"), {"add.js": text}, "Fix it."))


@pytest.mark.parametrize(
    ("path", "text", "block"),
    [
        ("a.css", "h1 {\n  color: red;\n}\np {\n  top: 0;\n}", "h1 {\n  color: blue;\n}"),
        ("a.json", '{\n"x": 1,\n"y": 2,\n"z": 3\n}', '{\n"x": 5,\n"z": 3\n}'),
    ],
)
def test_a_part_goes_only_if_the_request_may_want_that(path, text, block):
    assert "Write" not in dict(changes(fenced(block), {path: text}, "Fix it."))
    assert "Write" in dict(changes(fenced(block), {path: text}, "Remove what is unused."))


def test_a_label_tells_files_of_one_name_apart():
    files = {"a/conf.py": "HOST = 'a'\nPORT = 1", "b/conf.py": "HOST = 'b'\nPORT = 2"}
    found = changes(f"b/conf.py\n{fenced(files['a/conf.py'] + '0')}", files, "Fix it.")
    assert [arguments["path"] for _, arguments in found] == ["b/conf.py"]


@pytest.mark.parametrize("name", ["conf.json", "old/conf.yaml"])
def test_a_copy_elsewhere_or_in_another_format_changes_nothing(name):
    draft = f"{name}\n" + fenced('{\n"host": "local",\n"port": 80\n}')
    assert changes(draft, {"conf.yaml": "host: local\nport: 80"}, f"Convert it to {name}") == []


def test_a_new_file_that_only_the_request_names_changes_nothing():
    ring = fenced(SHAPE.replace("Circle", "Ring"))
    assert applied(ring, "Like shape.py, add a ring.py") == {}


@pytest.mark.parametrize(
    ("words", "is_change"),
    [
        ("mean() crashes on an empty list. Fix it.", True),
        ("Could you raise the limit to 5?", True),
        ("It should show the total. Do not change the tests.", True),
        ("Get `npm test` to pass", True),
        ("total() ignores the quantity.", True),
        ("Find out why it crashes.", False),
        ("Which port does it use?", False),
        ("What should it return?", False),
        ("How do I fix this?", False),
        ("Explain the bug and how to fix it.", False),
        ("Find the bug, but don't change anything. It should be small.", False),
        ("Run the tests and make sure that they pass.", False),
        ("Is it safe to remove vat?", False),
        ("Why did you change tax.py", False),
        ("What happens if I rename it and remove the import?", False),
        ("Why does it crash? Fix it.", True),
        ("Find the callers of vat, and return a list.", False),
        ("Find the bug and fix it.", True),
        ("Use grep to find the callers.", False),
        ("Make a list of the bugs.", False),
        ("It crashes. Don\u2019t modify files.", False),
        ("Fix it, and do not change anything else.", True),
        ("Thanks, that fix works.", False),
    ],
)
def test_which_requests_are_for_a_change(words, is_change):
    assert wishes.is_change(words) == is_change


@pytest.mark.parametrize(
    ("words", "files", "command"),
    [
        ("`pytest -q` fails. Fix it.", {}, "pytest -q"),
        ("The tests fail. Fix it.", {"Makefile": "test:\n\ttrue"}, "make test"),
        ("The tests fail. Fix it.", {"tests/test_a.py": "def test_a():"}, "python3 -m pytest -q"),
        ("The tests fail. Fix it.", {"a.py": ""}, None),
        ("`make deploy` fails its tests. Fix it.", {"Makefile": "test:"}, None),
        ("`./latest` fails. Fix it.", {}, None),
        ("`npm test && npm publish` fails. Fix it.", {}, None),
        ("`pytest` fails. Fix it, but do not run it.", {}, None),
        ("Remove `./test_reset.sh`, it is broken.", {}, None),
        ("Fix the crash. I'll run `make test` myself.", {}, None),
        ("Add `pytest` to the requirements.", {}, None),
    ],
)
def test_which_command_is_run_for_the_model(words, files, command):
    assert wishes.test_command(words, files) == command


@pytest.mark.parametrize(
    ("words", "spared"),
    [
        ("Do not change `a.py` or b.py, fix test_a.py.", ["a.py", "lib/b.py"]),
        ("Fix a.py, and leave lib/b.py alone.", ["lib/b.py"]),
        ("Fix a.py without touching the tests.", ["test_a.py"]),
        ("Do not change the signature in a.py.", []),
    ],
)
def test_which_files_are_to_be_left_alone(words, spared):
    paths = ["a.py", "lib/b.py", "test_a.py"]
    assert [path for path in paths if wishes.is_off_limits(path, words)] == spared


@pytest.mark.parametrize(
    ("words", "targets"),
    [
        ("Set the port in a.py and b.py.", ["a.py", "b.py"]),
        ("Fix a.py. Then update the README.", ["a.py", "README.md"]),
        ("Make a.py call the function in b.py.", ["a.py"]),
        ("Fix a.py, and use the rate from b.py.", ["a.py"]),
        ("b.py crashes. Fix a.py", ["a.py"]),
    ],
)
def test_which_files_have_to_change(words, targets):
    assert wishes.targets(words, ["a.py", "b.py", "README.md"]) == targets
