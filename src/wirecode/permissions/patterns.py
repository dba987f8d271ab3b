"""Rule patterns, `Tool` or `Tool(argument)`, and the globs inside them."""

import fnmatch
import re
from functools import lru_cache

MAX_ALTERNATIVES = 256

_SHAPE = re.compile(r"([^\s()]+)\s*(?:\((.+)\))?", re.S)
_TOKEN = re.compile(r"\\.|\[[!^]?\]?[^\]]*\]|\*+|.", re.S)
_ESCAPED = re.compile(r"\\(.)", re.S)
_SPECIAL = re.compile(r"[\\*?\[{}]|^\s*!")
_HEAD = re.compile(r"(?:\\.|[^\\*?\[])*+", re.S)
_BRACES = re.compile(r"\{[^{},]*,[^{}]*\}")


def escape(text: str) -> str:
    """The glob that matches `text` and nothing else."""
    return _SPECIAL.sub(r"\\\g<0>", text) if _SPECIAL.search(text) else text


def unescape(glob: str) -> str:
    return _ESCAPED.sub(r"\1", glob) if "\\" in glob else glob


def head(glob: str) -> str:
    """The text before the first wildcard."""
    return unescape(_HEAD.findall(glob)[0])


def is_literal(glob: str) -> bool:
    return _HEAD.fullmatch(glob) is not None


def alternatives(glob: str) -> list[str]:
    """`a{b,c}` as `ab` and `ac`."""
    done: list[str] = []
    waiting = [glob]
    while waiting:
        glob = waiting.pop()
        if braces := "{" in glob and _BRACES.search(_ESCAPED.sub("__", glob)):
            start, end = braces.span()
            choices = glob[start + 1 : end - 1].split(",")
            waiting += [glob[:start] + choice + glob[end:] for choice in reversed(choices)]
        else:
            done.append(glob)
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            raise ValueError(f"its braces give more than {MAX_ALTERNATIVES} alternatives")
    return done


def translate(glob: str, char: str = ".") -> str:
    """A regular expression for `glob`, whose wildcards stand for `char`."""
    pieces = [""]
    for token in _TOKEN.findall(glob):
        if token[0] == "*":
            pieces.append("")
        elif token[0] == "[":
            pieces[-1] += fnmatch.translate(token.replace("[^", "[!", 1))[:-2]
        else:
            pieces[-1] += char if token == "?" else re.escape(token[-1])
    # Atomic groups keep a glob with many stars linear on a long command.
    middle = "".join(f"(?>{char}*?{piece})" for piece in pieces[1:-1])
    return pieces[0] + middle + (f"{char}*{pieces[-1]}" if len(pieces) > 1 else "")


@lru_cache(maxsize=4096)
def _compiled(glob: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(translate(glob), re.S | flags)


def fits(glob: str, text: str) -> bool:
    """Whether `text` matches `glob`, in which `*` also crosses `/`."""
    return unescape(glob) == text if is_literal(glob) else bool(_compiled(glob).fullmatch(text))


class Pattern:
    """A rule's `Tool` or `Tool(argument)`, parsed. It never changes, so it can be a key."""

    def __init__(self, text: str) -> None:
        shape = _SHAPE.fullmatch(text.strip())
        if not shape:
            raise ValueError(f"{text!r} is not Tool or Tool(argument), such as Bash(git diff *)")
        self.text = text
        self.argument = (shape[2] or "").strip()
        self.negated = self.argument.startswith("!")
        self.globs = alternatives(self.argument.removeprefix("!"))
        if shape[2] and shape[2] != self.argument and not self.negated:
            self.globs += alternatives(shape[2])  # the spaces may be part of a name
        self.literal = bool(self.argument) and not self.negated and all(map(is_literal, self.globs))
        self._tools = [_compiled(tool, re.I) for tool in alternatives(shape[1])]
        if shape[2] and not "".join(self.globs).strip():
            raise ValueError(f"{text!r} has an empty argument; {shape[1]} alone matches every call")

    def names(self, *tools: str) -> bool:
        return any(mine.fullmatch(tool) for mine in self._tools for tool in tools)

    def matches(self, *spellings: str) -> bool:
        """Whether the argument fits any spelling of one subject. `ls *` also fits `ls`."""
        return not self.argument or self.negated != any(
            fits(glob, text) or (glob.endswith(" *") and fits(glob[:-2], text))
            for glob in self.globs
            for text in spellings
        )

    def may_match(self, start: str) -> bool:
        """Whether the argument could fit a subject of which only the start is known."""
        return any(
            start.startswith(text) or text.startswith(start) for text in map(head, self.globs)
        )


@lru_cache(maxsize=4096)
def read_pattern(text: str) -> Pattern:
    return Pattern(text)


def exact(tool: str, subject: str) -> str:
    """The pattern for this one subject."""
    return f"{escape(tool)}({escape(subject)})" if subject.strip() else escape(tool)
