"""The changes that a draft's code blocks amount to. A block that could be a fragment is none."""

import posixpath
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice

from msgspec import Struct

from wirecode.features.guided import wishes
from wirecode.tools.indentation import indent_of
from wirecode.tools.losses import loss

KEPT = 0.4  # the least share of the text that it replaces which a block must keep
MOST_BLOCKS = 20
LONGEST_BLOCK = 20_000  # characters
MOST_LINES = 500  # of a block, since comparing lines can take the square of their number

Change = tuple[str, dict[str, str]]  # a tool and its arguments

_FENCE = re.compile(r"( *)(`{3,})([^`]*)")
_LABEL = re.compile(r"(?:#|//|--|/\*|<!--)? *(?:(?:file|path): *)?([\w./-]+) *(?:\*/|-->)?", re.I)
_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".csv", ".properties")
_CLOSER = re.compile(r"\s*(?:[})\]]|end\b|fi\b|done\b|esac\b)")


class Block(Struct, frozen=True):
    code: str  # without a first line that only names its file
    said: str  # all the prose before it
    label: str  # the last line of that


def changes(draft: str, files: Mapping[str, str], request: str) -> list[Change]:
    """The last block for a file or a part of one counts, since a draft may correct itself."""
    found: dict[tuple[str, str], str] = {}
    for block in _blocks(draft, files):
        path = _file_for(block, files, request)
        if path and _is_to_be_made(path, files, request):
            found.setdefault((path, ""), block.code)  # later blocks show how to use it
            continue
        replacement = _replacement(path, files[path], block.code, request) if path else None
        if path and replacement:
            old, new = replacement[0], _spaced_as(*replacement)
            if new != old and _shared(old, new) >= KEPT * _shared(old, old):
                found[path, old] = new
    calls: list[Change] = []
    for (path, old), new in found.items():
        if old == files[path]:
            calls.append(("Write", {"path": path, "content": f"{new}\n"}))
        elif (path, files[path]) not in found:
            calls.append(("Edit", {"path": path, "old_string": old, "new_string": new}))
    return calls


def unplaced(draft: str, files: Mapping[str, str]) -> list[Block]:
    """The blocks with code that is in none of `files`."""
    known = ["".join(text.split()) for text in files.values()]
    blocks = _blocks(draft, files)
    return [each for each in blocks if not any("".join(each.code.split()) in k for k in known)]


def _blocks(draft: str, files: Mapping[str, str]) -> Iterator[Block]:
    said = ""
    for prose, language, code in islice(_fenced(draft), MOST_BLOCKS):
        said += prose
        first, _, rest = code.partition("\n")
        label = _LABEL.fullmatch(first)
        is_path = label and (label[1] in files or posixpath.splitext(label[1])[1])
        if is_path and not any(text.startswith(first) for text in files.values()):
            said += f"{first}\n"
            code = rest.strip("\n")
        fits = len(code) <= LONGEST_BLOCK and code.count("\n") < MOST_LINES
        runs_on = code.endswith(":")  # it was left open, and this is prose that leads to the next
        if code and fits and not runs_on and language not in ("diff", "patch"):
            yield Block(code, said, label=said.rstrip().rpartition("\n")[2])


def _fenced(draft: str) -> Iterator[tuple[str, str, str]]:
    """The prose before each closed block, its language and its code, which may hold blocks too."""
    prose, language, indent, mark = "", "", "", ""
    code: list[str] = []
    depth = 0
    for line in draft.split("\n"):
        fence = _FENCE.fullmatch(line.rstrip())
        if fence and not depth:
            indent, mark, language = fence.groups()
            code, depth = [], 1
            continue
        if fence and fence[2] == mark:
            depth += 1 if fence[3] else -1
            if not depth:
                yield prose, language.strip(), "\n".join(code).strip("\n")
                prose = ""
                continue
        if depth:
            code.append(line.removeprefix(indent))
        else:
            prose += f"{line}\n"


def _spaced_as(old: str, new: str) -> str:
    """`new` with the empty lines and trailing spaces of `old`, which a model does not copy."""
    before, after = _spaced_lines(old), _spaced_lines(new)
    one, other = ([line.rpartition("\n")[2].rstrip() for line in each] for each in (before, after))
    for at, to, size in SequenceMatcher(None, one, other).get_matching_blocks():
        for line in range(0 if at == to == 0 else 1, size):  # the gap after a change is its own
            after[to + line] = before[at + line]
    return "".join(after) + old[len(old.rstrip("\n")) :]


def _spaced_lines(text: str) -> list[str]:
    """Each line that is not empty, after the line breaks and empty lines that lead to it."""
    lines = []
    gap: list[str] = []
    for line in text.split("\n"):
        gap.append(line)
        if line.strip():
            lines.append("\n".join(gap))
            gap = [""]
    return lines


def _file_for(block: Block, files: Mapping[str, str], request: str) -> str | None:
    """The one that its label names, or else the one that it has most in common with."""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]*\w", block.label[-500:])}
    ends = {posixpath.basename(word) for word in words}
    named = [path for path in files if path in words]
    asked_for = {word for word in words if "." in word and word in request}
    if not named and any(_is_new_version(word, path) for word in asked_for for path in files):
        return None
    named = named or [path for path in files if posixpath.basename(path) in ends]
    empty = [path for path in files if _is_to_be_made(path, files, request)]
    path = max(
        named or empty or files,
        key=lambda path: (_shared(files[path], block.code), -len(files[path])),
        default=None,
    )
    if path is None or not (suffix := posixpath.splitext(path)[1]):
        return path
    # A new file of the same kind that was named last may only be modelled on this one.
    others = {posixpath.basename(each) for each in files if each != path}
    said = f"{request}\n{block.said}"[-5000:]
    names = re.findall(rf"[\w.-]{{1,100}}{re.escape(suffix)}\b", said)
    last = next((name for name in reversed(names) if name not in others), None)
    return path if last in (None, posixpath.basename(path)) else None


def _is_to_be_made(path: str, files: Mapping[str, str], request: str) -> bool:
    return not files[path] and path == wishes.new_file(request)


def _is_new_version(name: str, path: str) -> bool:
    """Whether `name` is that of `path` in another folder or format."""
    stems = {posixpath.splitext(posixpath.basename(each))[0] for each in (name, path)}
    is_same = name.endswith(f"/{path}") if name.startswith("/") else wishes.is_name_of(name, path)
    return len(stems) == 1 and not is_same


def _shared(one: str, other: str) -> int:
    """The length of the words that both have."""
    first, second = (Counter(re.findall(r"[^\W_]+|\S", text)) for text in (one, other))
    return sum(len(word) * count for word, count in (first & second).items())


def _replacement(path: str, text: str, block: str, request: str) -> tuple[str, str] | None:
    """What `block` replaces in `text`, and with what: all of it, or one definition."""
    old = [line.strip() for line in text.splitlines() if line.strip()]
    new = [line.strip() for line in block.splitlines() if line.strip()]
    if not (old and new):
        return None
    spans_it = _is_version(old[0], new[0]) and _is_version(old[-1], new[-1])
    if (spans_it or len(new) >= len(old)) and not loss(text, block):
        lacks_settings = path.endswith(_SETTINGS) and len(new) < len(old)
        if wishes.removes(request) or not (lacks_settings or _lacks_an_end(text, block)):
            return text, block
    return _definition(text, textwrap.dedent(block).split("\n"))


def _lacks_an_end(text: str, block: str) -> bool:
    """Whether what begins or ends the file, such as its imports or its exports, is left out."""
    old, new = (re.findall(r"(?m)^[^\s})\]](?:.*\S)?", each) for each in (text, block))
    edits = SequenceMatcher(None, old, new).get_opcodes()
    moved = set(new)
    return any(
        end - start > new_end - new_start and not moved.issuperset(old[start:end])
        for _, start, end, new_start, new_end in edits[:1] + edits[-1:]
    )


def _is_version(line: str, other: str) -> bool:
    return _shared(line, other) >= 0.7 * _shared(line, line)


def _definition(text: str, block: list[str]) -> tuple[str, str] | None:
    lines = text.split("\n")
    starts = [at for at, line in enumerate(lines) if line.strip() == block[0].strip()]
    if len(starts) != 1 or len(block) < 2 or _end(block, 0) < len(block):
        return None
    old = "\n".join(lines[starts[0] : _end(lines, starts[0])])
    new = textwrap.indent("\n".join(block), indent_of(lines[starts[0]]))
    if loss(old, new):  # perhaps one method, under the first line of its class
        body = [line for line in block[1:] if not re.fullmatch(r"\s*(?:(?:#|//) ?)?\.\.\..*", line)]
        return _definition(text, textwrap.dedent("\n".join(body)).strip("\n").split("\n"))
    return (old, new) if text.count(old) == 1 else None


def _end(lines: list[str], start: int) -> int:
    """Just past the lines that belong to the one at `start`, with its closing bracket."""
    depth = len(indent_of(lines[start]))
    end = start + 1
    for at in range(end, len(lines)):
        if not lines[at].strip():
            continue
        here = len(indent_of(lines[at]))
        if here < depth or (here == depth and not _CLOSER.match(lines[at])):
            break
        end = at + 1
    return end
