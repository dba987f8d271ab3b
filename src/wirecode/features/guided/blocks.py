"""The changes that a draft's code blocks amount to. A block that could be a fragment is none."""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice

from msgspec import Struct

from wirecode.tools.indentation import indent_of
from wirecode.tools.losses import loss

ALIKE = 0.4  # the least similarity of a block to the text that it replaces
MOST_BLOCKS = 20
LONGEST_BLOCK = 20_000  # characters

Change = tuple[str, dict[str, str]]  # a tool and its arguments

_FENCE = re.compile(r"( *)(`{3,})([^`]*)")
_LABEL = re.compile(r"(?:#|//|--|/\*|<!--)? *(?:(?:file|path): *)?([\w./-]+) *(?:\*/|-->)?", re.I)
_CLOSER = re.compile(r"\s*(?:[})\]]|end\b|fi\b|done\b|esac\b)")


class Block(Struct, frozen=True):
    code: str  # without a first line that only names its file
    said: str  # all the prose before it
    label: str  # the last line of that


def changes(draft: str, files: Mapping[str, str], request: str) -> list[Change]:
    """The last block for a file or a part of one counts, since a draft may correct itself."""
    found: dict[tuple[str, str], str] = {}
    for block in _blocks(draft, files):
        if any(block.code.strip() == text.strip() for text in files.values()):
            continue  # it quotes a file as it is
        options = [
            (likeness, path, old, new)
            for path, text in files.items()
            if _may_be_for(path, f"{request}\n{block.said}", files)
            for old, new in _replacement(text, block.code)
            if (likeness := _likeness(old, new)) >= ALIKE
        ]
        if options:
            _, path, old, new = max(options)
            if (new := _spaced_as(old, new)) != old:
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
        if code and language not in ("diff", "patch") and len(code) <= LONGEST_BLOCK:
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
    before, after = (re.findall(r"(?:[ \t]*\n)*.*\S.*", text) for text in (old, new))
    bare = ([line.rpartition("\n")[2].rstrip() for line in lines] for lines in (before, after))
    for at, to, size in SequenceMatcher(None, *bare, autojunk=False).get_matching_blocks():
        for line in range(0 if at == to == 0 else 1, size):  # the gap after a change is its own
            after[to + line] = before[at + line]
    return "".join(after) + old[len(old.rstrip("\n")) :]


def _may_be_for(path: str, said: str, files: Mapping[str, str]) -> bool:
    """Not if a new file of the same kind was named after it, which may be modelled on it."""
    suffix = posixpath.splitext(path)[1]
    others = {posixpath.basename(each) for each in files if each != path}
    names = re.findall(rf"[\w.-]{{1,100}}{re.escape(suffix)}\b", said[-5000:]) if suffix else []
    last = next((name for name in reversed(names) if name not in others), None)
    return last in (None, posixpath.basename(path))


def _likeness(old: str, new: str) -> float:
    """How much of `old` is kept, by words, less a little for what is added."""
    before, after = (re.findall(r"\w+|\S", text) for text in (old, new))
    kept = sum(each.size for each in SequenceMatcher(None, before, after).get_matching_blocks())
    return kept / max(len(before), 1) * (0.5 + 0.5 * kept / max(len(after), 1))


def _replacement(text: str, block: str) -> list[tuple[str, str]]:
    """What `block` replaces in `text`: all of it, or definitions that begin as they did."""
    old = [line.strip() for line in text.splitlines() if line.strip()]
    new = [line.strip() for line in block.splitlines() if line.strip()]
    spans_it = bool(old) and old[0] in new and old[-1] in new and not loss(text, block)
    if spans_it or (len(new) >= len(old) and not loss(text, block)):
        return [(text, block)]
    return _definition(text, textwrap.dedent(block).split("\n"))


def _definition(text: str, block: list[str]) -> list[tuple[str, str]]:
    lines = text.split("\n")
    starts = [at for at, line in enumerate(lines) if line.strip() == block[0].strip()]
    if len(starts) != 1 or len(block) < 2 or _end(block, 0) < len(block):
        return []
    old = "\n".join(lines[starts[0] : _end(lines, starts[0])])
    new = textwrap.indent("\n".join(block), indent_of(lines[starts[0]]))
    if loss(old, new):  # perhaps one method, under the first line of its class
        body = [line for line in block[1:] if not re.fullmatch(r"\s*(?:(?:#|//) ?)?\.\.\..*", line)]
        return _definition(text, textwrap.dedent("\n".join(body)).strip("\n").split("\n"))
    return [(old, new)] if text.count(old) == 1 else []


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
