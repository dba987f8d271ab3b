"""The figures as small bar charts in one SVG, readable on light and dark pages."""

from html import escape

Figures = dict[str, dict[str, float]]  # by row, then by agent

COLUMNS = 3
WIDTH = 300
HEIGHT = 131
BAR = 160
STYLE = """<style>
text { font: 12px system-ui, sans-serif; fill: #57606a }
.title { font-weight: 600; fill: #1f2328 }
rect { fill: #afb8c1 } .ours { fill: #0969da } .page { fill: #fff }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 } .title { fill: #f0f6fc }
  rect { fill: #4b535d } .ours { fill: #4493f8 } .page { fill: #0d1117 }
}
</style>"""


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def chart(figures: Figures) -> str:
    size = COLUMNS * WIDTH + 16, -(-len(figures) // COLUMNS) * HEIGHT + 8
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}">'.format(*size),
        STYLE,
        '<rect class="page" width="100%" height="100%"/>',
    ]
    for place, (row, by) in enumerate(figures.items()):
        x = place % COLUMNS * WIDTH + 12
        y = place // COLUMNS * HEIGHT + 24
        parts.append(f'<text class="title" x="{x}" y="{y}">{escape(row)}</text>')
        for name, value in by.items():
            y = y + 19
            length = round(BAR * value / max(by.values()), 1)
            kind = "ours" if name == "Wirecode" else "peer"
            parts.append(
                f'<text x="{x}" y="{y}">{name}</text>'
                f'<rect class="{kind}" x="{x + 70}" y="{y - 11}" width="{length}" height="13"/>'
                f'<text x="{x + 75 + length:.1f}" y="{y}">{number(value)}</text>'
            )
    return "\n".join([*parts, "</svg>\n"])
