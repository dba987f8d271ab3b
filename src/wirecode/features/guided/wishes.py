"""What an English request asks for. A request that this misreads as no change goes unguided."""

import posixpath
import re
from collections.abc import Collection, Mapping
from itertools import takewhile

LONGEST = 10_000  # characters that are read

_DO_NOT = r"\b(?:don't|do not|never|without) (?:chang|edit|modify|touch|alter|writ|fix)\w* "
_ORDER = re.compile(
    r"(?:^|[.!?:;,]\s+|\n|\b(?:please|and|then|you|to) )(?:(?:please|now|also|just) ){0,3}"
    r"(?:fix|repair|mend|correct|add|rename|change|update|remove|delete|drop|implement|replace"
    r"|refactor|rewrite|make(?! sure| (?:me )?a (?:list|plan|summary))|set(?! up)|raise|lower"
    r"|increase|decrease|reduce|bump|handle|return|use|move|sort|convert|switch|allow|support"
    r"|extend|finish|complete|edit|modify"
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
    r"(?:explain|describe|tell me|show me|suggest|review|plan|propose|summari[sz]e"
    r"|how (?:do|can|would|should|to)|what (?:would|should|do i)|should (?:i|we))\b"
    rf"|{_DO_NOT}(?:any(?!thing else| other)|it\b|yet|(?:the |my )?(?:code|files?)\b)"
    r"|\b(?:make no|not? make any|don't make any) (?:changes|edits)|\bchange nothing(?! else)",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_QUESTION = re.compile(r"^(?:why|what|how|is|are|does|did)\b|\?$", re.I)
_POLITE = re.compile(r"\b(?:(?:can|could|would|will) (?:you|we)|please)\b", re.I)
# After such an opening, these verbs are about the search and its answer.
_SEARCH = re.compile(r"(?:find|list|search|count|look|check|read|use \S+ to (?:find|list))\b", re.I)
_OF_A_SEARCH = re.compile(r"\b(?:return|use|sort)\b", re.I)
_SPARED = re.compile(
    rf"{_DO_NOT}([^;:]*?)(?:[;:]|\b(?:but|just|only|instead)\b|, (?![\w/-]+\.\w|and |or )|$)"
    r"|\b(?:leave|keep) (.{1,200}?) (?:alone|as (?:it is|they are|is)|unchanged|untouched)",
    re.I,
)
_NAME = re.compile(r"\.{0,2}/?\w(?:[\w./-]*\w)?")
_IN_A_LIST = re.compile(r"the|my|existing|and|or|tests?|files?|.*[./].*|[A-Z]\w+")
_AS_A_MODEL = re.compile(r"\b(?:use[sd]?|using|like|as|according|match\w*|so|that|which)\b", re.I)
_QUOTED_TESTS = re.compile(
    r"`((?:(?:python3? -m )?pytest|python3? -m unittest|node --test"
    r"|(?:make|just|npm|pnpm|yarn|cargo|go|mvn|gradle) (?:run )?(?:test|check)"
    r"|(?:python3? |node |(?:ba)?sh |\./)(?:[\w./-]*[/_.-])?tests?(?:[/_.-][\w./-]*)?)"
    r"(?: [\w./:=-]+)*)`"
)
_FAILING = re.compile(r"\b(?:fail\w*|pass(?:es|ing)?|broken|crash(?:es)?|red|green)\b", re.I)
_NO_RUNS = re.compile(
    r"\b(?:don't|do not|never|without|no need to) (?:run|execut)|\bI(?:'ll| will) run"
    r"|\b(?:remove|delete|drop|rename|replace|link to|mention of) `",  # the command is only named
    re.I,
)
_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:tests?|spec)[/_.-]")
_MENDS_TESTS = re.compile(r"\b(?:update|add|write|rewrite) (?:\w+ ){0,2}tests?\b", re.I)
_MORE_THAN_EDITS = re.compile(
    r"\b(?:run|commit|push|install|create|delete|move|build|new file|add (?:\w+ ){0,2}tests?)\b",
    re.I,
)
_CREATES = re.compile(
    r"(?:^|[.!?:;,]\s+|\n|\b(?:please|and|you) )"
    r"(?:(?:create|write) (?:an? (?:new )?(?:\w+ )?(?:file|script|module|program),? |an? )?"
    r"|add an? (?:new )?(?:\w+ )?(?:file|script|module),? )"
    r"(?:called |named )?`?((?:[\w-]+/)*(?:[\w-]*\.[a-z]\w*|\w+file))(?![\w(/]|\.\w)`?",
    re.I,
)
_REPLACES = re.compile(r"\b(?:renam\w+|replace|bump|everywhere|instead of|from \S+ to)\b", re.I)
_REMOVES = re.compile(
    r"\b(?:remov|delet|drop|rid of|strip|unused|duplicat|mov|merg|inlin|simplif|rewrit|refactor)",
    re.I,
)
# A file's name, something in it, and the command that this implies.
_RUNNERS = (
    (r"Makefile", r"(?m)^test:", "make test"),
    (r"package\.json", r'"test"\s*:', "npm test"),
    (r"test\w*\.py", r"unittest\.TestCase", "python3 -m unittest"),
    (r"(.*/)?test\w*\.py", r"(?m)^def test", "python3 -m pytest -q"),
    (r".*test.*\.[cm]?js", r"node:test", "node --test"),
)


def is_change(words: str) -> bool:
    words = _read(words)
    said = "\n".join(s for s in _sentences(words) if _POLITE.search(s) or not _QUESTION.search(s))
    is_search = _SEARCH.match(said)
    orders = _ORDER.search(_OF_A_SEARCH.sub("", said) if is_search else said)
    complains = _COMPLAINT.search(said) and not re.search(r"\?|\bwhy\b", words, re.I)
    asks = orders or _CREATES.search(said) or _WISH.search(said) or (complains and not is_search)
    return bool(asks) and not _WANTS_WORDS.search(words)


def _read(words: str) -> str:
    return words[:LONGEST].strip().replace("\u2019", "'")


def _sentences(words: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(_read(words))]


def test_command(words: str, files: Mapping[str, str]) -> str | None:
    """The tests that a request says to be failing: as it quotes them, or as `files` imply."""
    words = _read(words)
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
    """Whether the request says, or implies, that `path` is to stay as it is."""
    found = (each for sentence in _sentences(words) for each in _SPARED.finditer(sentence))
    lists = (_NAME.findall(each[1] or each[2] or "") for each in found)
    names = {name for each in lists for name in takewhile(_IN_A_LIST.fullmatch, each)}
    spares_tests = names & {"test", "tests"} and _TEST_FILE.search(path)
    spared = any(is_name_of(name, path) for name in names)
    return bool(spares_tests or spared or is_failing_test(path, words))


def targets(words: str, paths: Collection[str]) -> list[str]:
    """The files that orders are plainly about: the first in each, and those listed with it."""
    found = []
    for sentence in _sentences(words):
        starts = [order.start() for order in _ORDER.finditer(sentence)]
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            listed: list[str] = []
            for name in _NAME.findall(_AS_A_MODEL.split(sentence[start:end])[0]):
                named = [path for path in paths if is_name_of(name, path)]
                if len(named) == 1:
                    listed += named
                elif listed and name not in ("and", "in"):
                    break
            found += listed
    return list(dict.fromkeys(found))


def is_name_of(name: str, path: str) -> bool:
    is_stem = name.isupper() and posixpath.splitext(path)[0] == name  # README
    return is_stem or f"/{path}".endswith(f"/{name.removeprefix('./')}")


def is_failing_test(path: str, words: str) -> bool:
    """Whether `path` is a test that has to be made to pass, and so must not be bent to the code."""
    words = words[:LONGEST]
    failing = _FAILING.search(words) and not _MENDS_TESTS.search(words)
    return bool(failing and _TEST_FILE.search(path))


def needs_only_edits(words: str) -> bool:
    rest = _CREATES.sub(" ", _read(words), count=1)
    return not _MORE_THAN_EDITS.search(re.sub("`[^`]*`", "", rest))


def new_file(words: str) -> str | None:
    found = _CREATES.search(_read(words))
    return found[1] if found else None


def replaced_words(words: str) -> list[str]:
    """The words that a request for a renaming, or the like, may want gone."""
    words = _read(words)
    return list(words_in(words)) if _REPLACES.search(words) else []


def words_in(text: str) -> Collection[str]:
    return dict.fromkeys(re.findall(r"(?<!\d)\d+(?:\.\d+)+|\w{3,}", text))


def removes(words: str) -> bool:
    return bool(_REMOVES.search(_read(words)))
