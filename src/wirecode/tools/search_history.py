"""SearchHistory: find what a compaction summarised away."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.core.state import StateView, walk
from wirecode.core.text import counted
from wirecode.tools.base import Context, Output

DESCRIPTION = "Search the earlier messages that a summary replaced or shortened; newest first."
MOST_MATCHES = 10
AROUND = 300


class Args(Struct):
    query: Annotated[str, Meta(min_length=1, description="Plain text, in any letter case")]
    offset: Annotated[int, Meta(ge=0)] = 0


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.query)


async def run(args: Args, context: Context) -> Output:
    found = [
        *islice(_matches(context.state, args.query), args.offset, args.offset + MOST_MATCHES + 1)
    ]
    shown = found[:MOST_MATCHES]
    if len(found) > MOST_MATCHES:
        shown.append(f"[More: pass offset={args.offset + MOST_MATCHES}.]")
    text = "\n\n".join(shown) or "Nothing that was summarised matches."
    return Output(text, Display(summary=counted(len(shown), "hit")))


def _matches(state: StateView, query: str) -> Iterator[str]:
    summary = state.branch.summary
    pattern = re.compile(re.escape(query), re.IGNORECASE)
    for link in walk(state.branch.history):
        if summary and link.seq < (summary.seq if summary.clip else summary.keep_from):
            message = link.item
            end = 0
            text = "\n".join([message.text, *(f"{c.name} {c.arguments}" for c in message.calls)])
            while match := pattern.search(text, end):
                end = match.end() + AROUND
                yield f"[{message.role}] {text[max(match.start() - AROUND, 0) : end]}"
