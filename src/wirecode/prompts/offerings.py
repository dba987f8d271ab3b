"""The lists of skills and subagent types. They stay short however many there are."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from wirecode.config.profiles import Profile
from wirecode.config.skills import Skill
from wirecode.core.history import estimate
from wirecode.core.text import one_line

MOST_TOKENS = 2000  # for each list
SHARE = 16  # or this part of a small window, as a divisor
DESCRIPTION_LENGTHS = (2049, 300, 80)  # the first holds any description and its hint whole
MOST_ABOUT_GROUPS = 600  # characters


class Listing(Struct, frozen=True):
    lines: list[str]
    unlisted: list[str]  # names

    def text(self, searchable: bool) -> str:
        if not (self.unlisted and searchable):
            return "\n".join(self.lines)
        rest = f"Find {len(self.unlisted)} more with SearchLibrary when one might fit the task."
        groups = dict.fromkeys(name.partition(":")[0] for name in self.unlisted if ":" in name)
        if groups:
            rest += f" They come from: {one_line(', '.join(groups), MOST_ABOUT_GROUPS)}"
        return "\n".join([*self.lines, rest])


def list_skills(skills: Iterable[Skill], window: int) -> Listing:
    return _fit({each.name: f"{each.description} {each.when_to_use}" for each in skills}, window)


def list_profiles(profiles: Mapping[str, Profile], window: int) -> Listing:
    descriptions = {name: one_line(each.description, 300) for name, each in profiles.items()}
    return _fit(descriptions, window)


def has_unlisted(
    skills: Iterable[Skill],
    profiles: Mapping[str, Profile],
    window: int,
    *,
    allowed: Callable[[str], bool],
) -> bool:
    """Whether a search could find anything more that the agent's tools can use."""
    if allowed("Skill") and list_skills(skills, window).unlisted:
        return True
    return allowed("Agent") and bool(list_profiles(profiles, window).unlisted)


def _fit(descriptions: dict[str, str], window: int) -> Listing:
    """Descriptions shrink first. Then names like `plugin:name` go, and then the last others."""
    ungrouped = [name for name in descriptions if ":" not in name]
    attempts = [(n, length) for n in ([*descriptions], ungrouped) for length in DESCRIPTION_LENGTHS]
    for names, length in attempts:
        lines = {}
        room = min(MOST_TOKENS, window // SHARE)
        for name in names:
            line = f"- {name}: {one_line(descriptions[name], length)}"
            room -= estimate(line)
            if room < 0:
                break
            lines[name] = line
        if len(lines) == len(names):
            break
    return Listing([*lines.values()], [name for name in descriptions if name not in lines])
