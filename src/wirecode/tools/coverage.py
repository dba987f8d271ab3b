"""How much of a file's present content the agent has seen.

A `FileSeen` holds the content's digest. After a partial read, the spans that were shown follow it,
as in `3fa8 1.0-40.2000 41.0-90.0`: each from one `line.column` up to another.
"""

from collections.abc import Iterator

from wirecode.core.records import FileSeen
from wirecode.core.state import StateView, walk

Position = tuple[int, int]  # a line from 1, and a column from 0
Span = tuple[Position, Position]

START = (1, 0)
END = (2**31, 0)


def record(path: str, digest: str, spans: list[Span]) -> FileSeen:
    if spans == [(START, END)]:
        return FileSeen(path, digest)
    words = ["-".join(f"{line}.{column}" for line, column in span) for span in spans]
    return FileSeen(path, " ".join([digest, *words]))


def first_unseen(state: StateView, path: str, digest: str) -> Position | None:
    """None once every part has been shown, in whatever order."""
    spans = []
    for seen in records(state, path):
        known, *words = seen.hash.split(" ")
        if known == digest and not words:
            return None
        if known == digest:
            spans += [tuple(map(_position, word.split("-"))) for word in words]
    reached = START
    for start, end in sorted(spans):
        if start <= reached:
            reached = max(reached, end)
    return None if reached == END else reached


def records(state: StateView, path: str) -> Iterator[FileSeen]:
    """The newest first."""
    return (link.item for link in walk(state.branch.files) if link.item.path == path)


def arguments(position: Position) -> str:
    """How to make Read start there."""
    line, column = position
    return f"line_offset={line}, column_offset={column}" if column else f"line_offset={line}"


def _position(word: str) -> Position:
    line, column = word.split(".")
    return int(line), int(column)
