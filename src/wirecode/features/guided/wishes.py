"""What an English request asks for. A request that this misreads as no change goes unguided."""

import re
from collections.abc import Mapping

LONGEST = 10_000  # characters that are read

_ORDER = re.compile(
    r"(?:^|[.!?:;,]\s+|\n|\b(?:please|and|then|you|to) )(?:(?:please|now|also|just) )*"
    r"(?:fix|repair|mend|correct|add|rename|change|update|remove|delete|drop|implement|replace"
    r"|refactor|rewrite|make(?! sure)|set(?! up)|raise|lower|increase|decrease|reduce|bump|handle"
    r"|return|use|move|sort|convert|switch|allow|support|extend|finish|complete|edit|modify"
    r"|get [^\n]{1,80} (?:pass|passing|working|green))\b",
    re.I,
)
_WISH = re.compile(r"\b(?:should|shouldn't|must|needs? to|ought to)\b[^.?\n]*(?:\.|\n|$)", re.I)
_COMPLAINT = re.compile(
    r"\b(?:crashes|fails|ignores|raises|throws|loses|skips|is broken|the wrong|is wrong"
    r"|does not work|doesn't work)\b",
    re.I,
)
_WANTS_WORDS = re.compile(
    r"(?:^|[.!?:;,]\s+|\n|\b(?:please|you) )"
    r"(?:explain|describe|tell me|show me|suggest|review|plan|propose"
    r"|how (?:do|can|would|should|to)|what (?:would|should|do i)|should (?:i|we))\b"
    r"|\b(?:don't|do not|without) (?:chang|edit|modify|touch|writ|fix)\w* "
    r"(?:any|it\b|yet|the code)",
    re.I,
)
_QUOTED_TESTS = re.compile(
    r"`((?:(?:python3? -m )?pytest|python3? -m unittest|node --test"
    r"|(?:make|just|npm|pnpm|yarn|cargo|go|mvn|gradle) (?:run )?(?:test|check)"
    r"|(?:python3? |node |(?:ba)?sh |\./)(?:[\w./-]*[/_.-])?tests?(?:[/_.-][\w./-]*)?)"
    r"(?: [\w./:=-]+)*)`"
)
_FAILING = re.compile(r"\b(?:fail\w*|pass(?:es|ing)?|broken|crash(?:es)?|red|green)\b", re.I)
_NO_RUNS = re.compile(r"\b(?:don't|do not|never|without) (?:run|execut)", re.I)
_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:tests?|spec)[/_.-]")
_MENDS_TESTS = re.compile(r"\b(?:update|add|write|rewrite) (?:\w+ ){0,2}tests?\b", re.I)
_MORE_THAN_EDITS = re.compile(
    r"\b(?:run|commit|push|install|create|delete|move|build|new file|add (?:\w+ ){0,2}tests?)\b",
    re.I,
)
_REPLACES = re.compile(r"\b(?:renam\w+|replace|bump|everywhere|instead of|from \S+ to)\b", re.I)
# A file's name, something in it, and the command that this implies.
_RUNNERS = (
    (r"Makefile", r"(?m)^test:", "make test"),
    (r"package\.json", r'"test"\s*:', "npm test"),
    (r"test\w*\.py", r"unittest\.TestCase", "python3 -m unittest"),
    (r"(.*/)?test\w*\.py", r"(?m)^def test", "python3 -m pytest -q"),
    (r".*test.*\.[cm]?js", r"node:test", "node --test"),
)


def is_change(words: str) -> bool:
    words = words[:LONGEST].strip()
    complains = _COMPLAINT.search(words) and not re.search(r"\?|\bwhy\b", words, re.I)
    asks = _ORDER.search(words) or _WISH.search(words) or complains
    return bool(asks) and not _WANTS_WORDS.search(words)


def test_command(words: str, files: Mapping[str, str]) -> str | None:
    """The tests that a request says to be failing: as it quotes them, or as `files` imply."""
    words = words[:LONGEST]
    if not _FAILING.search(words) or _NO_RUNS.search(words):
        return None
    if quoted := _QUOTED_TESTS.search(words):
        return quoted[1]
    if "`" in words or not re.search(r"\btests?\b", words, re.I):
        return None
    for name, sign, command in _RUNNERS:
        if any(re.fullmatch(name, path) and re.search(sign, text) for path, text in files.items()):
            return command
    return None


def is_off_limits(path: str, words: str) -> bool:
    """Whether `path` is a test that has to be made to pass, and so must not be bent to the code."""
    words = words[:LONGEST]
    failing = _FAILING.search(words) and not _MENDS_TESTS.search(words)
    return bool(failing and _TEST_FILE.search(path))


def needs_only_edits(words: str) -> bool:
    return not _MORE_THAN_EDITS.search(re.sub("`[^`]*`", "", words[:LONGEST]))


def replaced_words(words: str) -> list[str]:
    """The words that a request for a renaming, or the like, may want gone."""
    found = re.findall(r"\d+(?:\.\d+)+|\w{3,}", words[:LONGEST]) if _REPLACES.search(words) else []
    return list(dict.fromkeys(found))
