"""Markdown and highlighting, as data. The page builds elements from it, and never parses HTML."""

import asyncio
import re
from functools import lru_cache
from typing import Annotated

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Meta, Struct
from pygments import lexers, token
from pygments.lexer import Lexer
from pygments.util import ClassNotFound

from wirecode.core import emphasis
from wirecode.web.backend import Backend

LONGEST_MARKDOWN = 200_000  # characters; longer text, like longer code, is shown plain
LONGEST_CODE = 100_000
MOST_TEXTS = 2000

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.use(emphasis.as_meant)
_BARE_URL = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)\]'\"])")
_TASK = re.compile(r"\[([ xX])\] ")
_KINDS = (  # the first that a token belongs to
    (token.Comment, "comment"),
    (token.String, "string"),
    (token.Number, "number"),
    (token.Keyword.Constant, "number"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Tag, "keyword"),
    (token.Name.Function, "name"),
    (token.Name.Class, "name"),
    (token.Name.Decorator, "name"),
    (token.Name.Builtin, "name"),
    (token.Name.Attribute, "name"),
    (token.Generic.Inserted, "inserted"),
    (token.Generic.Deleted, "deleted"),
)


class Node(Struct, omit_defaults=True):
    tag: str
    children: list["Node | str"] = []
    detail: str = ""  # an address, a language, an alignment or a list's first number


class Document(Struct):
    """While a text grows, only its last block can change."""

    blocks: list[Node]
    last_line: int  # where that block begins


class Rendering:
    def __init__(self, backend: Backend) -> None:
        pass

    async def markdown(
        self, texts: Annotated[list[str], Meta(max_length=MOST_TEXTS)]
    ) -> list[Document]:
        return await asyncio.to_thread(lambda: [*map(parse, texts)])

    async def highlight(self, code: str, language: str) -> list[list[tuple[str, str]]]:
        """Each line as pairs of kind and text. `language` is a name or a file's path."""
        return await asyncio.to_thread(highlight, code, language)


def parse(text: str) -> Document:
    if len(text) > LONGEST_MARKDOWN:
        return Document([Node("pre", [text])], 0)
    tokens = _PARSER.parse(text)
    starts = [each.map[0] for each in tokens if each.level == 0 and each.map]
    root = Node("")
    _build(tokens, [root])
    return Document([each for each in root.children if isinstance(each, Node)], max([0, *starts]))


def _build(tokens: list[Token], open_nodes: list[Node]) -> None:
    for each in tokens:
        parent = open_nodes[-1]
        if each.hidden:  # the paragraphs of a tight list
            continue
        if each.nesting == 1:
            detail = each.attrs.get("href") or each.attrs.get("start") or each.attrs.get("style")
            node = Node(each.tag, [], str(detail or "").removeprefix("text-align:"))
            parent.children.append(node)
            open_nodes.append(node)
        elif each.nesting == -1:
            open_nodes.pop()
        elif each.type == "inline":
            _build(each.children or [], open_nodes)
        else:
            parent.children += _leaves(each, parent)


def _leaves(leaf: Token, parent: Node) -> list[Node | str]:
    text = leaf.content
    match leaf.type:
        case "fence" | "code_block":
            return [Node("pre", [text.removesuffix("\n")], leaf.info.strip().partition(" ")[0])]
        case "code_inline":
            return [Node("code", [text])]
        case "softbreak" | "hardbreak":
            return [Node("br")]
        case "hr":
            return [Node("hr")]
        case "image":  # a link, since loading it would tell its server what the model chose to
            return [Node("a", [f"Image: {text or leaf.attrs['src']}"], str(leaf.attrs["src"]))]
    if parent.tag == "a":
        return [text]
    found: list[Node | str] = []
    if parent.tag == "li" and not parent.children and (task := _TASK.match(text)):
        found.append("☐ " if task[1] == " " else "☑ ")
        text = text[task.end() :]
    for number, part in enumerate(_BARE_URL.split(text)):
        found.append(Node("a", [part], part) if number % 2 else part)
    return [each for each in found if each]


def highlight(code: str, language: str) -> list[list[tuple[str, str]]]:
    lexer = _lexer(language.rpartition("/")[2][:100]) if len(code) <= LONGEST_CODE else None
    if lexer is None:
        return [[("", line)] for line in code.split("\n")]
    lines: list[list[tuple[str, str]]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
        name = next((name for family, name in _KINDS if kind in family), "")
        for number, part in enumerate(text.split("\n")):
            if number:
                lines.append([])
            line = lines[-1]
            if line and line[-1][0] == name:
                line[-1] = (name, line[-1][1] + part)
            elif part:
                line.append((name, part))
    return lines[:-1]


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    for find in (lexers.get_lexer_by_name, lexers.get_lexer_for_filename):
        try:
            return find(language)
        except ClassNotFound:
            continue
    return None
