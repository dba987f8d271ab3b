"""The tools that a rule means when it uses another agent's name for them."""

from collections.abc import Sequence

from wirecode.tools import slips, table
from wirecode.tools.dialects import EDITORS
from wirecode.tools.entry import ToolEntry
from wirecode.tools.repair import folded


def meant(entries: Sequence[ToolEntry], written: str) -> tuple[str, ...]:
    if folded(written) in map(folded, EDITORS):  # one tool there, and three here
        return ("Read", "Write", "Edit")
    name = slips.meant(written, {entry.name: table.build(entry) for entry in entries})
    return (name,) if name else ()
