import pytest

from wirecode.journal import export
from wirecode.tui import inline, style
from wirecode.web import rendering


def on_page(node):
    return node if isinstance(node, str) else "".join(map(on_page, node.children))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**注意\uff1a**标题", "注意\uff1a标题"),
        ("**bold** and *slanted*", "bold and slanted"),
        ("__init__.py and 2*3*4", None),
        ("src/*.py, tests/*.py and a/**/b, c/**/d", None),
        ("匹配*.py文件和*.js文件", None),
    ],
)
def test_the_terminal_the_page_and_exports_keep_the_same_marks(text, shown):
    (row,) = inline.styled(text)
    (paragraph,) = rendering.parse(text).blocks
    tokens = export._RENDERER.parseInline(text)[0].children
    exported = "".join(token.content for token in tokens)
    assert {style.STYLE.sub("", row), on_page(paragraph), exported} == {shown or text}
