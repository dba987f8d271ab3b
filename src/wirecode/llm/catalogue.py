"""What is known about models. `scripts/refresh-catalogue` writes the file that this reads."""

import os
import re
from functools import cache

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

MAX_NAME = 200  # characters of a name that are searched for a known model
# Quirks of a whole family, also of members that the file does not have. Each pattern is searched
# for in the `plain` name, with whatever a gateway put around it.
FAMILIES = {
    # It is Anthropic's: reasoning is signed, caching must be asked for, and clouds serve it apart.
    "claude": re.compile("claude|opus|sonnet|haiku"),
    # A tool's response cannot hold images, so they follow it.
    "media_after_results": re.compile("gemini-[12]"),
    # It is reported to take an empty string of reasoning for a missing field.
    "padded_reasoning": re.compile("deepseek"),
    # It wants all its reasoning back as plain text, whoever serves it.
    "plain_reasoning": re.compile(r"deepseek-(v[4-9]|flash)|kimi-(k2-[5-9]\b|k[3-9]|for-coding)"),
    # It needs its reasoning back as it came, in <think> tags.
    "think_tags": re.compile("minimax"),
    # Every property of a tool's schema needs a type.
    "typed_schemas": re.compile("kimi"),
}


class Facts(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One model at one provider. Zero and empty mean unknown."""

    window: int = 0
    max_output: int = 0
    capabilities: tuple[str, ...] = ()
    efforts: tuple[str, ...] = ()
    quirks: tuple[str, ...] = ()
    price: dict[str, float] = {}  # dollars per million tokens
    listed: bool = True  # false for retired models, and second names of the same one


class _File(Struct):
    offers: dict[str, dict[str, Raw]]  # by preset, then by its own name for the model
    models: dict[str, Raw]  # as their makers serve them, by `plain` name


@cache
def _file() -> _File:
    # Rows stay undecoded until they are asked for, which keeps this off the start-up time.
    with open(os.path.join(os.path.dirname(__file__), "catalogue.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=_File)


def _facts(row: Raw) -> Facts:
    return msgspec.json.decode(row, type=Facts)


def plain(name: str) -> str:
    """A name without its folders, letter case and punctuation."""
    name = re.sub(r"(?<=\d)p(?=\d)", ".", name.lower().rpartition("/")[2])  # as in "k2p6"
    return "-".join(re.findall(r"[a-z0-9]+", name))


def key_for(name: str, known: dict[str, Raw] | set[str]) -> str | None:
    """The longest known name inside `name`, whatever a gateway put before and after it.

    A key that ends in `-*` stands for a family, and so also for its versions still to come.
    """
    words = plain(name[-MAX_NAME:]).split("-")
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            key = "-".join(words[start : start + length])
            if key in known and not _is_version(words[start + length :]):
                return key
            if f"{key}-*" in known:
                return f"{key}-*"
    return None


def _is_version(rest: list[str]) -> bool:
    """Whether these words make the name before them another model's. A date does not."""
    return bool(rest) and rest[0].isdigit() and len(rest[0]) <= 2


def describe(name: str, provider: str = "") -> Facts:
    """The model as that preset serves it, or else as its maker does."""
    facts = _listed(name, provider)
    words = plain(name[-MAX_NAME:])
    shared = [quirk for quirk, pattern in FAMILIES.items() if pattern.search(words)]
    return replace(facts, quirks=(*facts.quirks, *shared))


def _listed(name: str, provider: str) -> Facts:
    file = _file()
    if row := file.offers.get(provider, {}).get(name):
        return _facts(row)
    key = key_for(name, file.models)
    return _facts(file.models[key]) if key else Facts()


def offered_by(provider: str) -> dict[str, Facts]:
    """A preset's current models, by name."""
    offers = {name: _facts(row) for name, row in _file().offers.get(provider, {}).items()}
    return {name: facts for name, facts in offers.items() if facts.listed}
