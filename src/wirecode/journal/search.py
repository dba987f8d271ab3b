"""Finding plain text in all that was ever said and done in a session, undone or not."""

import os
import re
from collections.abc import Iterator

from wirecode.core import items as i
from wirecode.core.logic import Features
from wirecode.core.text import one_line
from wirecode.core.transcript import Transcript
from wirecode.core.views import SearchHit
from wirecode.journal import reader

CHARS_BEFORE = 50
CHARS_AFTER = 70


def search(folder: str, text: str, features: Features) -> list[SearchHit]:
    """The first match, in any letter case, in each passage that has one."""
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    hits = []
    for item in Transcript(features, reader.merged(folder)).items():
        for label, passage in _passages(item):
            if match := pattern.search(passage):
                hit = SearchHit(
                    session=os.path.basename(folder),
                    seq=item.updated if isinstance(item, i.Reply | i.Compaction) else item.seq,
                    label=label,
                    excerpt=_around(match),
                )
                hits.append(hit)
    return hits


def _around(match: re.Match[str]) -> str:
    start = max(match.start() - CHARS_BEFORE, 0)
    end = match.end() + CHARS_AFTER
    cut_before = "…" if start else ""
    cut_after = "…" if match.string[end:].strip() else ""
    return one_line(f"{cut_before}{match.string[start:end]}{cut_after}")


def _passages(item: i.AnyItem) -> Iterator[tuple[str, str]]:
    """Each text in `item`, after a word for what it is."""
    match item:
        case i.Prompt():
            yield item.origin.title(), "\n".join([item.text, *item.attached])
        case i.Reply():
            yield "Thinking", item.thinking
            yield "Assistant", item.text
        case i.Call():
            yield item.name, f"{item.output}\n{item.name} {item.headline}\n{item.arguments}"
        case i.Shell():
            yield "Shell", f"{item.command}\n{item.output}"
        case i.Aside() | i.Notice():
            yield "Notice", item.text
        case i.Compaction():
            yield "Summary", item.summary
        case i.TurnEnd():
            why = item.error.message if item.error else item.reason
            title = f"Turn {item.turn} {item.status}"
            yield "Turn", f"{title}: {why}" if why else title
