"""Where a session's logs are, and how each begins. A new session needs this and no reader."""

import os

import msgspec

from wirecode.core.records import MAIN

VERSION = 2


class Metadata(msgspec.Struct, tag_field="type", tag="metadata"):
    """A log's first line. A later one governs the lines after it."""

    format: str
    version: int


def header() -> bytes:
    return msgspec.json.encode(Metadata("wirecode", VERSION)) + b"\n"


def log_path(folder: str, agent: str = MAIN) -> str:
    return f"{folder}/agents/{agent}/wire.jsonl"


def agents(folder: str) -> list[str]:
    """The agents that have a log: main, then the others in the order of their start."""
    names = (n for n in os.listdir(f"{folder}/agents") if os.path.exists(log_path(folder, n)))
    return sorted(names, key=lambda name: (name != MAIN, len(name), name))
