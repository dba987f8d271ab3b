"""The small files that a prompt is about. A small model does far better with them before it."""

import asyncio
import posixpath
import re
from collections import Counter
from collections.abc import Awaitable, Callable

from wirecode.checkpoints import git
from wirecode.core.actions import Action
from wirecode.permissions.policy import Verdict
from wirecode.tools.base import Context

MOST_WORDS = 200
MOST_FILES = 5
MOST_SEARCHED = 200  # files; in a larger project nothing is guessed
NAMED_BYTES = 6000
GUESSED_BYTES = 2000
STEM = 5  # letters of a word that must match
_COMMON = frozenset(
    {"that", "thi", "with", "from", "when", "what", "which", "they", "have", "doe", "there"}
    | {"shoul", "pleas", "file", "code", "hello", "thank", "again", "then", "into"}
)
_CODE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]|\d\.\d+\.\d")

Judge = Callable[[Action], Awaitable[Verdict]]


async def named_files(text: str, context: Context, judge: Judge, window: int) -> list[str]:
    """Those that fit the window and that the rules let it read without asking.

    A session's first prompt also brings those that are guessed from its words.
    """
    files = await git.list_files(context.bare_host, context.cwd)
    named = _named(text.replace(f"{context.cwd}/", ""), files)
    first = context.state.branch.turns is None
    room = min(window // 2, NAMED_BYTES)
    named_texts = await _texts(named, context, judge, room)
    chosen = _fitting(named_texts, room)[:MOST_FILES]
    if not first or len(files) > MOST_SEARCHED or re.search(r"(?<!\S)@\S", text):
        return chosen
    room = min(window // 2, GUESSED_BYTES) - sum(len(named_texts[path]) for path in chosen)
    texts = await _texts(files, context, judge, room) | named_texts
    best = chosen if named else _sharing_words(text, texts)
    related = [*best, *_holding_names(text, texts), *_used_by(best, texts)]
    guessed = {path: texts[path] for path in related if path not in named}
    return [*chosen, *_fitting(guessed, room)][:MOST_FILES]


def _named(text: str, files: list[str]) -> list[str]:
    """The files that a word names, by their path or by an end of it that only one has."""
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"@?[\w./-]+", text))
    names = [word for word in dict.fromkeys(words) if re.search("[./]|file$|^[A-Z]{6,}$", word)]
    found = []
    for name in names[:MOST_WORDS]:
        ending = f"/{name}"
        matches = [name] if name in files else [path for path in files if path.endswith(ending)]
        matches = matches or [path for path in files if path.rpartition(".")[0] == name]  # README
        if len(matches) == 1:
            found += matches
    return list(dict.fromkeys(found))


def _sharing_words(text: str, texts: dict[str, str]) -> list[str]:
    """The files that share most of the prompt's rarer words."""
    wanted = _stems(text[:10_000]) - _COMMON
    shared = {path: wanted & _stems(f"{path} {content}") for path, content in texts.items()}
    spread = Counter(stem for stems in shared.values() for stem in stems)
    scores = {path: sum(1 / spread[stem] for stem in sorted(shared[path])) for path in texts}
    ranked = sorted((path for path in texts if scores[path]), key=lambda path: -scores[path])
    return [path for path in ranked if 2 * scores[path] >= scores[ranked[0]]]


def _holding_names(text: str, texts: dict[str, str]) -> list[str]:
    """The files with a word of the prompt that can only be code, such as `max_len` or `1.4.2`."""
    names = set(filter(_CODE.search, _words(text[:10_000])))
    return [path for path, content in texts.items() if names & _words(content)]


def _used_by(paths: list[str], texts: dict[str, str]) -> list[str]:
    """The files that `paths` mention, and then those that these mention."""
    found = list(paths[:MOST_FILES])
    for user in found:
        words = set(re.findall(r"[\w-]+", texts[user]))
        used = (path for path in texts if posixpath.basename(path).partition(".")[0] in words)
        found += [path for path in used if path not in found][: MOST_FILES - len(found)]
    return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)+|\w+", text))


def _stems(text: str) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}|\d{2,}", text)
    long = (word.lower() for word in words if len(word) > 3 or word.isdigit())
    return {word.removesuffix("s")[:STEM] for word in long}


async def _texts(paths: list[str], context: Context, judge: Judge, most: int) -> dict[str, str]:
    """The content of each text file of at most `most` bytes that may be read."""

    async def read(path: str) -> bytes | None:
        try:
            real = await context.locate(path)
            stat = await context.host.stat(real)
            if stat is None or stat.kind != "file" or stat.size > most or context.hidden(real):
                return None
            verdict = await judge(Action(tool="Read", subject=real, reads=(real,)))
            return await context.host.read(real) if verdict.decision == "allow" else None
        except OSError:
            return None

    found = zip(paths, await asyncio.gather(*map(read, paths)), strict=True)
    return {path: data.decode(errors="replace") for path, data in found if data and 0 not in data}


def _fitting(texts: dict[str, str], room: int) -> list[str]:
    paths = []
    for path, text in texts.items():
        if (size := len(text.encode())) <= room:
            paths.append(path)
            room -= size
    return paths
