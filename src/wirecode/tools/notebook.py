"""A Jupyter notebook as the text of its cells, to read and to edit."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from wirecode.core.text import clip
from wirecode.tools import replacing, textfile
from wirecode.tools.base import ToolError

OUTPUT_CHARS = 1000
# They stand for a cell's heading and for a line of its output, which an edit must not match.
_HEADING = "␞"
_OUTPUT = "␟"

Lines = str | list[str]


class _Output(msgspec.Struct):
    text: Lines = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""


class Cell(msgspec.Struct):
    cell_type: str
    source: Lines
    outputs: list[_Output] = []


class _Notebook(msgspec.Struct):
    cells: list[Cell]


def cells_of(path: str, text: str) -> list[Cell] | None:
    """None for what is not a notebook of format 4, which is then plain text."""
    if not path.lower().endswith(".ipynb"):
        return None
    try:
        return msgspec.json.decode(text.removeprefix(textfile.BOM), type=_Notebook).cells
    except (ValueError, RecursionError):
        return None


def render(cells: list[Cell]) -> str:
    lines = []
    for number, cell in enumerate(cells, 1):
        lines += [f"[Cell {number}: {cell.cell_type}]", _joined(cell.source), *_outputs(cell)]
    return "".join(f"{line}\n" for line in lines)


def _joined(lines: object) -> str:
    return "".join(map(str, lines)) if isinstance(lines, list) else str(lines)


def _outputs(cell: Cell) -> list[str]:
    parts = []
    for output in cell.outputs:
        parts.append(f"{output.ename}: {output.evalue}" if output.ename else _joined(output.text))
        parts.append(_joined(output.data.get("text/plain", "")))
        parts += [f"({kind} left out)" for kind in output.data if kind != "text/plain"]
    text = "\n".join(part.rstrip("\n") for part in parts if part.strip())
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)
    frames = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
    return ["[Output]", *clip("\n".join(frames), OUTPUT_CHARS).split("\n")] if text else []


def replace(text: str, cells: list[Cell], old: str, new: str, everywhere: bool) -> tuple[str, str]:
    """Edit the cells as Read shows them or, where that finds nothing, the JSON itself."""
    try:
        return _replace_in_cells(text, cells, old, new=new, everywhere=everywhere)
    except replacing.NotFound as miss:
        try:
            edited, note = replacing.replace(text, old, new, everywhere=everywhere)
        except replacing.NotFound:
            raise ToolError(f"{miss}\nAn edit must stay within the source of one cell.") from None
    if cells_of(".ipynb", edited) is None:
        raise ToolError("old_string is in no cell, and this would break the notebook's JSON.")
    return edited, note


def _replace_in_cells(
    text: str, cells: list[Cell], old: str, new: str, everywhere: bool
) -> tuple[str, str]:
    sources = [_joined(cell.source) for cell in cells]
    if re.search(f"[{_HEADING}{_OUTPUT}]", "".join([*sources, old, new])):
        raise replacing.NotFound("This notebook can be edited only as JSON.")
    # Line for line what Read shows, so that line numbers in notes and errors agree with it.
    shown = "".join(
        f"{_HEADING}\n{source}\n" + f"{_OUTPUT}\n" * len(_outputs(cell))
        for source, cell in zip(sources, cells, strict=True)
    )
    edited, note = replacing.replace(shown, old, new, everywhere=everywhere)
    parts = [part.partition(_OUTPUT)[0] for part in edited.split(_HEADING)[1:]]
    pieces = []
    done = 0
    for (start, end), source, part in zip(_spans(text, cells), sources, parts, strict=True):
        changed = part.removeprefix("\n").removesuffix("\n")
        if changed != source:
            pieces += [text[done:start], _spelled_like(text[start:end], changed)]
            done = end
    return "".join(pieces) + text[done:], note


def _spans(text: str, cells: list[Cell]) -> Iterator[tuple[int, int]]:
    """Where each cell's source is in the JSON, so that nothing else has to be written again."""
    keys = re.finditer(r'"source"\s*:\s*', text)
    for cell in cells:
        for key in keys:
            value, end = json.JSONDecoder().raw_decode(text, key.end())
            if value == cell.source:
                yield key.end(), end
                break
        else:
            raise replacing.NotFound("This notebook can be edited only as JSON.")


def _spelled_like(old: str, source: str) -> str:
    """`source` as JSON, laid out like the value `old`."""
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=False)
    items = [json.dumps(line, ensure_ascii=False) for line in re.findall(r".*\n|.+", source)]
    inner = old[1:-1]
    before = inner.removesuffix(inner.lstrip())
    after = inner.removeprefix(inner.rstrip())
    return f"[{before}{f',{before}'.join(items)}{after}]" if items else "[]"
