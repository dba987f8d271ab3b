"""Which stars and underscores are emphasis. The terminal, the page and exports all agree on it."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

# Marks that a programmer means literally: `__init__.py`, `2*3*4`, `src/*.py` and `src/**/test`.
_LITERAL = re.compile(r"__+|(?<=[\w)])\*+(?=[\w(])|(?<=/)\*(?!\*)|(?<=/)\*\*(?=/)", re.ASCII)
_WIDE = "[\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef]"  # Chinese, Japanese and Korean


def as_meant(parser: MarkdownIt) -> None:
    """A plugin for `MarkdownIt.use`."""
    parser.inline.ruler.before("emphasis", "literal", _keep_literal)
    parser.inline.ruler.before("emphasis", "stars_among_wide", _stars_among_wide)


def _keep_literal(state: StateInline, silent: bool) -> bool:
    if match := _LITERAL.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return bool(match)


def _stars_among_wide(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside emphasis that ends in punctuation. Wide text has none."""
    start = state.pos
    if silent or state.src[start] != "*":
        return False
    known = len(state.delimiters)
    emphasis.tokenize(state, silent)
    before = state.src[start - 1 : start] or " "
    after = state.src[state.pos : state.pos + 1] or " "
    begins_glob = after in "./"
    if re.search(_WIDE, before + after) and not begins_glob:
        for star in state.delimiters[known:]:
            star.open = not after.isspace()
            star.close = not before.isspace()
    return True
