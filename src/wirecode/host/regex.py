"""Searching with somebody else's regular expression, which must not be able to stall us."""

import re
import sys

import msgspec

from wirecode.host.base import Host

TIMEOUT = 2
MAX_NAMES = 4

_SEARCH = "import json, re, sys; print(bool(re.search(*json.load(sys.stdin.buffer))))"


def any_of(*names: str) -> str:
    """The subject of a call that has several names. A matcher is tried on each by itself."""
    return "\0".join(names)


async def matches(matcher: str, subject: str, host: Host) -> bool:
    """Raises `ValueError` if the matcher is no regular expression or does not finish."""
    for name in subject.split("\0", MAX_NAMES - 1):
        if await _finds(matcher, name, host):
            return True
    return False


async def _finds(matcher: str, subject: str, host: Host) -> bool:
    matcher = re.sub(r"\(\?<(?=\w)", "(?P<", matcher)  # JavaScript's named groups
    try:
        compiled = re.compile(matcher)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"its matcher is not a regular expression: {error}") from None
    if _quick(matcher, subject):
        return bool(compiled.search(subject))
    # A search holds the interpreter's lock, so only another process can be abandoned.
    argv = [sys.executable, "-I", "-S", "-c", _SEARCH]
    try:
        done = await host.run(
            argv, "/", stdin=msgspec.json.encode([matcher, subject]), timeout=TIMEOUT
        )
    except TimeoutError:
        raise ValueError(f"its matcher was still searching after {TIMEOUT} s") from None
    if done.code:
        raise ValueError("its matcher could not be tried")
    return done.stdout.startswith(b"True")


def _quick(matcher: str, subject: str) -> bool:
    """Whether there is too little to backtrack over for the search to take long."""
    if matcher.count("(") > 3 or re.search(r"\)[*+{]", matcher):
        return False
    repeats = max(len(re.findall(r"[*+?{]", part)) for part in _choices(matcher))
    return bool((len(subject) + 1) ** (repeats + 1) <= 1_000_000)


def _choices(matcher: str) -> list[str]:
    return [matcher] if re.search(r"[(\[\\]", matcher) else matcher.split("|")
