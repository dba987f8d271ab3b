"""Rules for the shape of the source that neither the linter nor the import contracts can state."""

import ast
import graphlib
import re
from functools import cache
from pathlib import Path

import pytest

from wirecode.features import table
from wirecode.llm.presets import PRESETS
from wirecode.tools.builtin import BY_NAME

SOURCE = Path(__file__).parents[1] / "src"
KERNEL = ("wirecode.core", "wirecode.engine")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
CONTAINER_TYPES = {"list", "dict", "set", "deque", "bytearray", "defaultdict", "Counter"}
PREDICATES = {"bool", "any", "all", "isinstance", "startswith", "endswith"}
MODEL_FAMILIES = {"claude", "opus", "sonnet", "haiku", "gemini", "gpt", "qwen", "llama", "grok"}
# These name a feature only as a whole string.
EVERYDAY_WORDS = {"plan", "plans", "repeat", "extension", "review", "structured"}


@cache
def modules():
    """The syntax tree of each module, by its name."""
    return {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): (
            ast.parse(path.read_bytes())
        )
        for path in sorted(SOURCE.rglob("*.py"))
    }


@cache
def nodes(tree):
    return list(ast.walk(tree))


@pytest.fixture(scope="module", autouse=True)
def forget_the_trees():
    """Or each garbage collection in a later test would walk through all of their nodes."""
    yield
    modules.cache_clear()
    nodes.cache_clear()


def offences(rule, within="wirecode"):
    return [
        f"{name}:{node.lineno}: {ast.unparse(node).splitlines()[0]}"
        for name, tree in modules().items()
        if name.startswith(within)
        for node in rule(tree)
    ]


def last_name(node):
    """`c` for `c`, `a.b.c` and `a.b.c()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", None) or getattr(node, "attr", None)


def imported(tree, known):
    """Every module that is imported anywhere: also in a function, or only for type checkers."""
    for node in nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in known else node.module


def circle(trees):
    graph = {name: set(imported(tree, trees)) - {name} for name, tree in trees.items()}
    graph["wirecode"] = set()  # it loads its public names on first use
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


def is_boolean(node, flags):
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return True
        case ast.BoolOp(values=values):
            return is_boolean(values[-1], flags)
        case ast.Constant(value=value):
            return isinstance(value, bool)
    return last_name(node) in flags


def flags_in(tree):
    """The names that hold or return a boolean, by their annotation or by what they are given."""
    flags = set()
    for node in nodes(tree):
        match node:
            case ast.arg(arg=name, annotation=ast.Name(id="bool")):
                flags.add(name)
            case ast.FunctionDef(name=name, returns=ast.Name(id="bool")):
                flags.add(name)
            case ast.AnnAssign(target=target, annotation=ast.Name(id="bool")):
                flags.add(last_name(target))
            case ast.Assign(targets=[target], value=value) if is_boolean(value, PREDICATES):
                flags.add(last_name(target))
    return flags - {None}


@cache
def boolean_members():
    """The fields and methods, of any class, that are declared as booleans."""
    names = set()
    for tree in modules().values():
        for owner in (node for node in tree.body if isinstance(node, ast.ClassDef)):
            for member in owner.body:
                match member:
                    case ast.AnnAssign(target=ast.Name(id=name), annotation=ast.Name(id="bool")):
                        names.add(name)
                    case ast.FunctionDef(name=name, returns=ast.Name(id="bool")):
                        names.add(name)
    return names


def times_a_boolean(tree):
    flags = PREDICATES | flags_in(tree)
    for node in nodes(tree):
        match node:
            case ast.BinOp(op=ast.Mult(), left=left, right=right):
                sides = [left, right]
            case ast.AugAssign(op=ast.Mult(), value=right):
                sides = [right]
            case _:
                continue
        is_weight = any(isinstance(getattr(side, "value", None), int | float) for side in sides)
        member = right.func if isinstance(right, ast.Call) else right
        by_member = isinstance(member, ast.Attribute) and member.attr in boolean_members()
        if not is_weight and (by_member or any(is_boolean(side, flags) for side in sides)):
            yield node


def star_tuples(tree):
    for node in nodes(tree):
        if isinstance(node, ast.Starred) and isinstance(node.value, ast.Tuple | ast.List):
            yield node


def words(text):
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)


@cache
def outside_names():
    """The tools' names, and the lower-case words that stand for a vendor or a feature."""
    tools = set(BY_NAME) | {tool.name for each in table.features() for tool in each.tools}
    vendors = {words(name)[0] for name in PRESETS} | MODEL_FAMILIES
    features = {name.removesuffix("s") + plural for name in table.NAMES for plural in ("", "s")}
    return tools, (vendors | features) - EVERYDAY_WORDS


def outsiders(tree):
    """Strings and identifiers that name a tool, a vendor or a feature. Docstrings are prose."""
    tools, others = outside_names()
    prose = {node.value for node in nodes(tree) if isinstance(node, ast.Expr)}
    for node in nodes(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose:
            text = node.value
            # A sentence may well begin with "Read" or "Write".
            later = re.findall(r"(?<=[^.!?\n] )\w+|\w+(?=\()", text)
            is_named = text in tools or text in table.NAMES or not tools.isdisjoint(later)
        elif isinstance(node, ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias):
            fields = ("id", "attr", "name", "arg", "module")
            text = " ".join(filter(None, (getattr(node, field, None) for field in fields)))
            is_named = "bash" in map(str.lower, words(text))
        else:
            continue
        compounds = {name for name in re.findall(r"\w+", text) if len(words(name)) > 1}
        lower = [word.lower() for word in words(text)]
        if is_named or tools & compounds or others & set(lower) or "plan mode" in " ".join(lower):
            yield node


def keeps_state(owner):
    """Whether it has an `__init__`, and an attribute that is a container or is set again later."""
    methods = [node for node in owner.body if isinstance(node, FUNCTIONS)]
    if not any(method.name == "__init__" for method in methods):
        return False
    for method in methods:
        for node in ast.walk(method):
            if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
                continue
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any("self." in ast.unparse(target) for target in targets) and (
                method.name != "__init__"
                or isinstance(node.value, CONTAINERS)
                or last_name(node.value) in CONTAINER_TYPES
            ):
                return True
    return False


def unexplained_state(tree):
    for node in nodes(tree):
        if isinstance(node, ast.ClassDef) and not ast.get_docstring(node) and keeps_state(node):
            yield node


def test_no_modules_import_each_other_in_a_circle():
    assert circle(modules()) is None


def test_a_circle_is_found_through_functions_and_type_checking():
    sources = {
        "p.a": "def late():\n    from p import b",
        "p.b": "if TYPE_CHECKING:\n    from p.c import Name",
        "p.c": "import p.a",
    }
    assert circle({name: ast.parse(text) for name, text in sources.items()})


def test_no_condition_is_written_as_a_product():
    assert offences(times_a_boolean) == []


def test_no_tuple_is_built_only_to_be_unpacked():
    assert offences(star_tuples) == []


def test_the_kernel_names_no_tool_vendor_or_feature():
    contract = ("wirecode.rpc.contract.app", "wirecode.rpc.contract.session")
    assert offences(outsiders, within=(*KERNEL, *contract)) == []


def test_each_feature_is_a_package_of_its_name_and_a_line_in_the_table():
    folder = SOURCE / "wirecode/features"
    packages = {path.parent.name for path in folder.glob("*/__init__.py")}
    assert packages == {name.partition(".")[0] for name in table.NAMES}
    assert tuple(each.logic.name for each in table.features()) == table.NAMES


def test_a_class_with_state_has_a_docstring():
    assert offences(unexplained_state) == []


@pytest.mark.parametrize(
    ("rule", "bad", "good"),
    [
        (times_a_boolean, "text * (a > b)", "2 * (a > b)"),
        (times_a_boolean, "def f(on: bool): [x] * on", "def f(count: int): [x] * count"),
        (times_a_boolean, "on = not a; text * on", "width = a + 1; ' ' * width"),
        (times_a_boolean, "rows[-1] *= not a", "size *= 2"),
        (times_a_boolean, "'x' * config.enabled", "'x' * config.max_files"),
        (star_tuples, "f(*(a, b))", "f(*(a for a in b))"),
        (outsiders, "name == 'Read'", "say('Read the log.')"),
        (outsiders, "say('Go on with Edit.')", "say('Go on. Edit it.')"),
        (outsiders, "rule(f'Read({glob})')", "say('Read (or skip) it.')"),
        (outsiders, "state.active_goal", "state.goalpost"),
        (outsiders, "in_plan_mode", "plan_undo"),
        (outsiders, "def ask_ollama(): pass", "def ask_server(): pass"),
        (
            unexplained_state,
            "class A:\n def __init__(self): self.a = []",
            "class A:\n def __init__(self, a): self.a = a",
        ),
    ],
)
def test_each_rule_tells_bad_from_good(rule, bad, good):
    assert list(rule(ast.parse(bad)))
    assert not list(rule(ast.parse(good)))
