"""Syntax colour for code. Pygments is slow to import, so this loads when code is first shown."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pygments import lexers, token, util

from wirecode.tui.style import Span
from wirecode.tui.theme import Role

Lexer = Any

# Past either, code stays plain: some lexers take quadratic time.
MOST_CHARACTERS = 200_000
LONGEST_LINE = 1000
_OPTIONS = {"stripnl": False, "startinline": True}
_STYLES = {
    token.Comment: Role.COMMENT,
    token.Comment.Preproc: Role.KEYWORD,
    token.Keyword: Role.KEYWORD,
    token.Keyword.Constant: Role.NUMBER,
    token.Keyword.Type: Role.TYPE,
    token.Operator: Role.OPERATOR,
    token.Operator.Word: Role.KEYWORD,
    token.String: Role.STRING,
    token.String.Escape: Role.OPERATOR,
    token.String.Interpol: Role.OPERATOR,
    token.Number: Role.NUMBER,
    token.Name.Attribute: Role.TYPE,
    token.Name.Builtin: Role.FUNCTION,
    token.Name.Builtin.Pseudo: Role.KEYWORD,
    token.Name.Class: Role.TYPE,
    token.Name.Decorator: Role.TYPE,
    token.Name.Exception: Role.TYPE,
    token.Name.Function: Role.FUNCTION,
    token.Name.Tag: Role.FUNCTION,
    token.Generic.Heading: Role.FUNCTION,
    token.Generic.Subheading: Role.FUNCTION,
    token.Generic.Prompt: Role.COMMENT,
    token.Generic.Inserted: "\x1b[32m",
    token.Generic.Deleted: "\x1b[31m",
}


class Line(NamedTuple):
    spans: list[Span]
    continues: bool = False  # it begins inside a string or a comment


@lru_cache(64)
def for_language(name: str) -> Lexer | None:
    try:
        return lexers.get_lexer_by_name(name, **_OPTIONS) if name else None
    except util.ClassNotFound:
        return for_file(f"file.{name}")


@lru_cache(64)
def for_file(path: str) -> Lexer | None:
    try:
        return lexers.get_lexer_for_filename(path, **_OPTIONS)
    except util.ClassNotFound:
        return None


def coloured(lines: Sequence[str], lexer: Lexer | None) -> list[Line]:
    """One `Line` for each of `lines`, with the same text."""
    plain = [Line([Span("", line)]) for line in lines]
    text = "".join(f"{line}\n" for line in lines if len(line) <= LONGEST_LINE)
    if lexer is None or not text or len(text) > MOST_CHARACTERS:
        return plain
    lexed = iter(_lex(text, lexer))
    for number, line in enumerate(lines):
        found = next(lexed, None) if len(line) <= LONGEST_LINE else None
        if found and "".join(span.text for span in found.spans) == line:  # a lexer may drop text
            plain[number] = found
    return plain


def _lex(text: str, lexer: Lexer) -> list[Line]:
    lines = [Line([])]
    tokens = list(lexer.get_tokens(text))
    for (kind, value), (_, following) in zip(tokens, [*tokens[1:], (None, "")], strict=True):
        style = _style(kind)
        if not style and kind in token.Name and following.startswith("("):
            style = Role.TYPE if value[:1].isupper() else Role.FUNCTION
        for number, part in enumerate(value.split("\n")):
            if number:
                lines.append(Line([], kind in token.String or kind in token.Comment.Multiline))
            if part:
                lines[-1].spans.append(Span(style, part))
    return lines


@cache
def _style(kind: Any) -> str:
    if kind is None:
        return ""
    return _STYLES.get(kind) or _style(kind.parent)
