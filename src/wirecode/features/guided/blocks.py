"""The changes that a draft's code blocks amount to. A block that could be a fragment is none."""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from wirecode.tools.indentation import indent_of
from wirecode.tools.losses import loss

ALIKE = 0.4  # the least similarity of a block to the text that it replaces
MOST_BLOCKS = 20
LONGEST_BLOCK = 20_000  # characters

Change = tuple[str, dict[str, str]]  # a tool and its arguments

_BLOCK = re.compile(r"^( *)(`{3,})([^`\n]*)\n(.*?)\n\1\2[ \t]*$", re.M | re.S)
_LABEL = re.compile(r"(?:#|//|--|/\*|<!--)? *(?:(?:file|path): *)?([\w./-]+) *(?:\*/|-->)?", re.I)
_CLOSER = re.compile(r"\s*(?:[})\]]|end\b|fi\b|done\b|esac\b)")


def changes(draft: str, files: Mapping[str, str], request: str) -> list[Change]:
    """The last block for a file or a part of one counts, since a draft may correct itself."""
    found: dict[tuple[str, str], str] = {}
    for block, said in list(_blocks(draft, files))[:MOST_BLOCKS]:
        if any(block.strip() in text for text in files.values()):
            continue  # it quotes the code as it is
        options = [
            (likeness, path, old, new)
            for path, text in files.items()
            if _may_be_for(path, f"{request}\n{said}", files)
            for old, new in _replacement(text, block)
            if (likeness := _likeness(old, new)) >= ALIKE
        ]
        if options:
            _, path, old, new = max(options)
            found[path, old] = new
    return [
        ("Write", {"path": path, "content": f"{new}\n"})
        if old == files[path]
        else ("Edit", {"path": path, "old_string": old, "new_string": new})
        for (path, old), new in found.items()
        if old.split() != new.split() or len(old.splitlines()) == len(new.splitlines())
        if old != new and (old == files[path] or (path, files[path]) not in found)
    ]


def repeats_a_file(draft: str, files: Mapping[str, str]) -> bool:
    """Whether it gives code as it already is, and so takes that for a change."""
    known = ["".join(text.split()) for text in files.values()]
    given = ("".join(block.split()) for block, _ in _blocks(draft, files))
    return any(block in text for block in given for text in known)


def _blocks(draft: str, files: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each block without a first line that names its file, and the prose up to there."""
    said, end = "", 0
    for match in _BLOCK.finditer(draft):
        indent, _, language, block = match.groups()
        said += draft[end : match.start()]
        end = match.end()
        block = re.sub(f"(?m)^{indent}", "", block).strip("\n")
        first, _, rest = block.partition("\n")
        label = _LABEL.fullmatch(first)
        is_path = label and (label[1] in files or posixpath.splitext(label[1])[1])
        if is_path and not any(text.startswith(first) for text in files.values()):
            said += f" {first}\n"
            block = rest.strip("\n")
        if language.strip() not in ("diff", "patch") and len(block) <= LONGEST_BLOCK:
            yield block, said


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
