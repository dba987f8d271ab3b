"""The Markdown inside a paragraph, a heading or a cell: emphasis, code and links."""

from functools import lru_cache

from markdown_it import MarkdownIt

from wirecode.core import emphasis
from wirecode.core.text import printable
from wirecode.tui import style
from wirecode.tui.style import Span

LONGEST_STYLED = 100_000  # characters
# Without HTML and entities: `<T>` would vanish, and `&#x202e;` would become a control code.
_PARSER = MarkdownIt("js-default").disable("entity").use(emphasis.as_meant)
_CODES = {"strong": "\x1b[1m", "em": "\x1b[3m", "s": "\x1b[9m", "a": "\x1b[4m"}
_CODE = "\x1b[36m"
_ADDRESS = "\x1b[2m"


@lru_cache(512)
def styled(text: str) -> list[str]:
    """A row for each line: as in any chat, a line break is meant."""
    if len(text) > LONGEST_STYLED:
        return text.split("\n")
    rows: list[list[Span]] = [[]]
    codes: list[str] = []
    address = ""  # of the link that is open
    for token in _PARSER.parseInline(text)[0].children or ():
        if token.nesting > 0:
            codes.append(_CODES[token.tag])
            if token.tag == "a" and token.markup != "autolink":
                address = str(token.attrs["href"])
        elif token.nesting < 0:
            codes.pop()
            if token.tag == "a" and address:
                if not rows[-1] or rows[-1][-1].text != address:
                    rows[-1].append(Span(_ADDRESS, f" ({address})"))
                address = ""
        elif token.tag == "br":
            rows.append([])
        elif token.type == "image":
            rows[-1].append(Span("".join(codes), style.label(token.content)))
            rows[-1].append(Span(_ADDRESS, f" ({token.attrs['src']})"))
        elif token.content:
            own = _CODE if token.type == "code_inline" else ""
            rows[-1].append(Span("".join(codes) + own, printable(token.content).replace("\n", " ")))
    return [style.joined(row) for row in rows]
