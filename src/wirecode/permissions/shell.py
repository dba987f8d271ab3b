"""A command line taken apart into the programs that it runs and the files that it redirects."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

from wirecode.permissions.options import ParsedOptions
from wirecode.permissions.patterns import escape, is_literal
from wirecode.permissions.words import UNKNOWN, Word, glob_of, source_of, spread

MAX_BYTES = 1_000_000
MAX_NODES = 20_000
MAX_NESTING = 16

SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish"}
# Programs that run their operands: their options, and whether they leave the command's meaning be.
WRAPPERS = {
    "env": ("i u= --ignore-environment --unset=", True),
    "command": ("p", True),
    "builtin": ("", True),
    "time": ("pv f=", True),
    "timeout": ("v sk= --signal= --kill-after= --foreground --preserve-status", True),
    "nice": ("n= --adjustment=", True),
    "stdbuf": ("ioe=", True),
    "nohup": ("", False),
    "exec": ("cl a=", False),
    "setsid": ("fw", False),
    "busybox": ("", False),
    "sudo": ("AbEHkKnPS gpu= --user= --group= --preserve-env --non-interactive", False),
    "doas": ("n u=", False),
    "xargs": ("rtx adEILnPs= --null --no-run-if-empty --max-args= --max-procs=", False),
}
# These run text as commands, or give a name another meaning, in ways that are not followed.
_UNFOLLOWED = re.compile(r"alias|coproc|enable|hash|su|watch|flock|parallel|[!{}]|do|then|function")
_HARMLESS_VARIABLE = re.compile(
    r"([a-z]+\d*|CI|DEBUG|LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|(NO|FORCE)_COLOR|NODE_ENV"
    r"|RUST_(LOG|BACKTRACE)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE))(=(?!\()|$)"
)
_EFFECTS = {
    "variable_assignment",
    "declaration_command",
    "unset_command",
    "function_definition",
    "expansion",
    "arithmetic_expansion",
    "test_command",
    "for_statement",
    "c_style_for_statement",
}
_PLAIN_EXPANSION = re.compile(r"\$\{#?\w+((:?[-+]|[#%/])[\w#%./* -]*)?\}|\$\(\([\d\s+*/%()-]*\)\)")
_FILE_TEST = re.compile(r"\[ (! )?-[defsrwxL] [\w./-]+ \]")
# What bash acts on. Any of it that the grammar took for plain text means the two disagree.
_ACTIVE = re.compile(rb"`|[$<>]\(|[\0\r\f\v]|\\[ \t]|\S\\\n\S|([^\s&|;]|\n[ \t]*)\\\n|\]\}[<>]")
_DISAGREES = "it does not parse as plain shell"
_PARSER = Parser(Language(tree_sitter_bash.language()))


class Part(Struct):
    """One command. With no `name`, it is other shell syntax that has an effect, such as `A=1`."""

    forms: list[list[Word]]  # as typed, and again after each wrapper such as `env` or `sudo`
    name: str = ""
    bare: int = 0  # the last form that only harmless wrappers lead to
    inline: bool = False  # like `sh -c`, it only runs the parts that follow it
    runs: Literal["surely", "maybe", "repeatedly"] = "maybe"


class Redirect(Struct):
    target: Word
    writes: bool


class Script:
    """A command line as steps. Unless there is a `doubt`, they are all that it does."""

    def __init__(self, command: str) -> None:
        self.steps: list[Part | Redirect] = []
        self.doubt: str | None = None  # why `steps` may not be all that it does
        self._nodes = 0
        self._read(command, 0)

    def _read(self, command: str, depth: int) -> None:
        source = command.encode(errors="replace")
        if len(source) > MAX_BYTES:
            self.doubt = "it is too long"
            return
        root = _PARSER.parse(source).root_node
        if not self._afford(root.descendant_count):
            return
        unexplained = bytearray(source)
        trailing: dict[int, list[Word]] = {}  # by where their command ends
        straight = depth == 0 and not re.search(r"\|\||(?<![&>])&(?![&>])", command)
        stack = [(root, False, 0)]
        while stack:
            node, looped, statement = stack.pop()
            kind = node.type
            children = node.children
            span = slice(node.start_byte, node.end_byte)
            match kind:
                case "command":
                    nodes = [child for child in children if not child.type.endswith("_redirect")]
                    redirected = span.stop in trailing
                    words = self._words(nodes, source) + trailing.pop(span.stop, [])
                    part = self._run(words, depth)
                    if looped:
                        part.runs = "repeatedly"
                    elif straight and span.start == statement and not redirected:
                        part.runs = "surely" if nodes == children else "maybe"
                case "redirected_statement" if body := node.child_by_field_name("body"):
                    trailing[body.end_byte] = self._trailing(node, source)
                case "file_redirect":
                    self._redirect(node, source)
                case "heredoc_redirect":
                    self._heredoc(node, source, unexplained)
                case "word" if re.match(rb"[][{}]*\s", source[span]):
                    self.doubt = _DISAGREES
                case "simple_expansion" if re.search(rb"\$\\?\s", source[span]):
                    self.doubt = _DISAGREES
                case "file_descriptor" if not source[span].isdigit():
                    self.doubt = _DISAGREES
                case "word" | "string_content":
                    inert = rb"\\[ \t\\]" if kind == "word" else rb"\\[ \t\\]|[<>\r\f\v]"
                    unexplained[span] = re.sub(inert, _blank, unexplained[span])
                case "comment" if span.start and source[span.start - 1] not in b" \t\n;":
                    self.doubt = "it has a # that may not start a comment"
                case "raw_string" | "ansi_c_string" | "comment" | "$(" | "$((" | "<(" | ">(" | "`":
                    unexplained[span] = b"_" * (span.stop - span.start)
                case "command_substitution" if re.match(rb"`.*[\\'#]", source[span], re.S):
                    self.doubt = "it quotes inside backticks"
                case "compound_statement" if children[0].type == "((":
                    self._effect(node)
                case _ if kind in _EFFECTS:
                    self._effect(node)
            if kind in ("command", "declaration_command"):  # their part has the `A=1` in it
                children = [
                    n
                    for c in children
                    for n in (c.children if c.type == "variable_assignment" else [c])
                ]
            looped = looped or kind.endswith(("for_statement", "while_statement", "_definition"))
            if kind not in ("list", "redirected_statement"):
                statement = -1
            stack += [
                (c, looped, c.start_byte if node is root else statement) for c in children[::-1]
            ]
        stray = any(trailing.values())
        if root.has_error or stray or _ACTIVE.search(re.sub(rb"\\\S", b"__", unexplained)):
            self.doubt = _DISAGREES

    def _afford(self, nodes: int) -> bool:
        self._nodes += nodes
        if self._nodes > MAX_NODES:
            self.doubt = "it has too many parts"
        return self._nodes <= MAX_NODES

    def _effect(self, node: Node) -> None:
        """Syntax that sets variables or evaluates them as code has to be allowed like a command."""
        text = source_of(node)
        match node.type:
            case "variable_assignment" if _HARMLESS_VARIABLE.match(text):
                return
            case "for_statement":
                if _HARMLESS_VARIABLE.match(name := source_of(node.children[1])):
                    return
                text = f"for {name}"
            case "expansion" | "arithmetic_expansion":
                if _PLAIN_EXPANSION.fullmatch(text):
                    return
                if "'" in text and re.search(r"`|.\$\(", text, re.S):
                    self.doubt = "it quotes a substitution inside an expansion"
            case "test_command" if _FILE_TEST.fullmatch(text):
                words = [Word(word, word) for word in ["test", *text.split()[1:-1]]]
                self.steps.append(Part([words], "test"))
                return
        self.steps.append(Part([[Word(text, escape(text))]]))

    def _trailing(self, node: Node, source: bytes) -> list[Word]:
        """Arguments among a command's redirections, where the grammar misplaces or drops them."""
        words = self._words(
            node.children_by_field_name("argument") + _destinations(node)[1], source
        )
        for before, child in pairwise(node.children):
            if child.type.endswith("_redirect"):
                dropped = source[before.end_byte : child.start_byte]
                words += [Word("-", "-")] * dropped.count(b"-") + self._trailing(child, source)
        return words

    def _redirect(self, node: Node, source: bytes) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        for target in self._words(_destinations(node)[0], source):
            if not (operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.glob)):
                self.steps.append(Redirect(target, ">" in operator))

    def _heredoc(self, node: Node, source: bytes, unexplained: bytearray) -> None:
        found = {child.type: child for child in node.children}
        start, body, end = (found.get(f"heredoc_{name}") for name in ("start", "body", "end"))
        if not (start and body and end):
            self.doubt = "a here-document has no end"
            return
        marker = re.sub(r"""['"\\]""", "", source_of(start))
        line = ("\n\t*" if "<<-" in found else "\n") + re.escape(marker) + "$"
        last = re.compile(line.encode(), re.M).search(source, start.end_byte)
        one_line = b"\n" not in source[start.end_byte : body.start_byte].rstrip()
        if not (
            last and last.end() == end.end_byte and one_line and re.fullmatch(r"[\w.-]+", marker)
        ):
            self.doubt = "a here-document has no clear end"
        span = slice(body.start_byte, body.end_byte)
        inert = rb"\\[ \t\\]|[<>\r\f\v]" if marker == source_of(start) else rb"[^\0]+"
        unexplained[span] = re.sub(inert, _blank, unexplained[span])

    def _words(self, nodes: Iterable[Node], source: bytes) -> list[Word]:
        joined: list[Word] = []
        end = -1
        for node in nodes:
            word = Word(source_of(node), glob_of(node))
            if node.start_byte == end:  # the grammar splits some words that bash does not
                before = joined.pop()
                word = Word(before.raw + word.raw, before.glob + word.glob)
            if end >= 0 and re.match(rb"[ \t]*\n", source[end : node.start_byte + 1]):
                self.doubt = _DISAGREES
            joined.append(word)
            end = node.end_byte
        return [word for whole in joined for word in spread(whole)]

    def _run(self, words: list[Word], depth: int) -> Part:
        part = Part([words])
        self.steps.append(part)
        while words and (inner := self._unwrap(words)):
            words, harmless = inner
            part.bare += harmless and part.bare == len(part.forms) - 1
            part.forms.append(words)
            if len(part.forms) > MAX_NESTING:
                self.doubt = "it is too deeply nested"
                break
        if not words or re.match(r"\w+\+?=", words[0].raw):
            return part
        part.name = words[0].text.rpartition("/")[2]
        args = [word.text for word in words[1:]]
        if UNKNOWN in words[0].glob or not is_literal(words[0].glob):
            self.doubt = "the name of a program is only known when it runs"
        elif _UNFOLLOWED.fullmatch(part.name):
            self.doubt = f"what {part.name} runs is not followed"
        elif depth > MAX_NESTING:
            self.doubt = "it is too deeply nested"
        elif part.name == "find":
            for at in (at for at, arg in enumerate(args, 2) if re.match("-(exec|ok)(dir)?$", arg)):
                ends = (end for end in range(at, len(words)) if words[end].text in (";", "+"))
                if not self._afford(len(words)):
                    break
                self._run(_filled(words[at : next(ends, None)], "{}"), depth + 1)
        elif part.name in SHELLS or part.name in ("eval", "trap"):
            options = ParsedOptions(args, "ceuxv o=", leading=True)
            code = " ".join(options.operands if part.name == "eval" else options.operands[:1])
            if part.name in SHELLS and not options.has("-c"):
                piped = options.has("-s") or code in ("", "-") or code.startswith(("/dev/", "+"))
                if (piped and not options.has("--version")) or "-c" in args:
                    self.doubt = f"{part.name} runs commands that are not in view"
            elif UNKNOWN in code or code.startswith("+") or options.has("-O"):
                self.doubt = f"what {part.name} runs is only known when it runs"
            else:
                part.inline = options.listed and part.name in ("sh", "bash", "dash")
                self._read(code, depth + 1)
        return part

    def _unwrap(self, words: list[Word]) -> tuple[list[Word], bool] | None:
        """The command that `words` hands on to, and whether it means the same without them."""
        count = next((n for n, w in enumerate(words) if not re.match(r"\w+\+?=", w.text)), 0)
        if count:
            return words[count:], all(_HARMLESS_VARIABLE.match(word.raw) for word in words[:count])
        name = words[0].text.rpartition("/")[2]
        if name not in WRAPPERS:
            return None
        spec, harmless = WRAPPERS[name]
        options = ParsedOptions([word.text for word in words[1:]], spec, leading=True)
        start = len(words) - len(options.operands) + (name == "timeout")
        if start >= len(words) or (name == "command" and options.has("-v -V")):
            return None
        if not options.listed or words[start].text == "-" or any(map(_may_split, words[:start])):
            self.doubt = f"the options of {name} are not understood"
        inner = words[start:]
        if name == "xargs":
            marks = options.values("-I")
            inner = _filled(inner, marks[-1]) if marks else [*inner, Word("...", UNKNOWN)]
        return inner, harmless and is_system(words[0].text)


def is_system(program: str) -> bool:
    """Whether this is the usual program of its name, as `./ls` is not."""
    return program.rpartition("/")[0] in ("", "/bin", "/usr/bin")


def _blank(match: re.Match[bytes]) -> bytes:
    return b"_" * len(match[0])


def _may_split(word: Word) -> bool:
    return not is_literal(word.glob) or (UNKNOWN in word.glob and not word.raw.endswith('"'))


def _filled(words: list[Word], mark: str) -> list[Word]:
    return [Word(word.raw, UNKNOWN) if mark in word.text else word for word in words]


def _destinations(redirect: Node) -> tuple[list[Node], list[Node]]:
    """A redirection's target, and the command's arguments that the grammar lumps in with it."""
    nodes = redirect.children_by_field_name("destination")
    count = 0 if any(child.type.endswith("&-") for child in redirect.children) else 1
    while 0 < count < len(nodes) and nodes[count].start_byte == nodes[count - 1].end_byte:
        count += 1
    return nodes[:count], nodes[count:]
