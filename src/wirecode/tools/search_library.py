"""SearchLibrary: find the skills and subagent types that the system prompt has no room for."""

import math
import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action, Display
from wirecode.core.text import counted, one_line
from wirecode.tools.base import Context, Output

DESCRIPTION = "Find skills and subagent types by keywords, among more than the system prompt lists."
MOST_MATCHES = 8  # of each kind
MOST_NAMED = 20
MOST_WORDS = 32
STEM = 6  # letters of a word that count, so that "migrate" finds "migration"


class Args(Struct):
    query: Annotated[str, Meta(min_length=1)]


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.query)


async def run(args: Args, context: Context) -> Output:
    services = context.services
    kinds = {
        "Skills, for the Skill tool:": {
            skill.name: f"{skill.description} {skill.when_to_use}"
            for skill in services.skills.values()
            if skill.model_invocable
        },
        "Subagent types, for the Agent tool:": {
            name: profile.description for name, profile in services.profiles.items()
        },
    }
    lines = []
    hits = 0
    for title, descriptions in kinds.items():
        if names := ranked(args.query, descriptions)[:MOST_MATCHES]:
            lines += [title, *(f"- {name}: {one_line(descriptions[name], 300)}" for name in names)]
            hits += len(names)
    text = "\n".join(lines) or "Nothing matches. Try other words, or go on without."
    return Output(text, Display(summary=counted(hits, "hit")))


def ranked(query: str, descriptions: Mapping[str, str]) -> list[str]:
    """The names that match, best first. A rare word counts more, and so does one in the name."""
    scores = dict.fromkeys(descriptions, 0.0)
    texts = {name: f"{name} {about}".lower() for name, about in descriptions.items()}
    for word in re.findall(r"[^\W_]+", query.lower())[:MOST_WORDS]:
        # Scripts without spaces have no start of a word to look for.
        pattern = re.compile((r"(?<![a-z])" if word.isascii() else "") + word[:STEM])
        matching = [name for name, text in texts.items() if pattern.search(text)]
        for name in matching:
            rarity = math.log(1 + len(texts) / len(matching))
            scores[name] += 3 * rarity if pattern.search(name.lower()) else rarity
    wanted = query.strip().lower()
    found = [name for name, score in scores.items() if score]
    return sorted(found, key=lambda n: (not f":{n.lower()}".endswith(f":{wanted}"), -scores[n]))


def nearest(wanted: str, descriptions: Mapping[str, str]) -> str:
    """Names for an error about one that does not exist: all of a few, or the closest of many."""
    if len(descriptions) <= MOST_NAMED:
        return ", ".join(descriptions)
    close = ranked(wanted, descriptions)[:MOST_MATCHES]
    return ", ".join([*close, f"{len(descriptions) - len(close)} others"])
