"""Rule patterns, `Tool` or `Tool(argument)`, and the globs inside them."""

import fnmatch
import re
from functools import lru_cache

MAX_ALTERNATIVES = 256

READ_TOOLS = ("Read", "ReadMediaFile")
WRITE_TOOLS = ("Write", "Edit")
EDIT_FORMS = ("apply_patch", "MultiEdit")  # judged as Edit, but a path rule may name them too
PATH_TOOLS = (*READ_TOOLS, *WRITE_TOOLS, *EDIT_FORMS, "LS")

_SHAPE = r"(?s)([^\s()]+)\s*(?:\((.+)\))?"
_TOKEN = r"(?s)\\.|\[[!^]?\]?[^\]]*\]|\*+|."
_ESCAPED = r"(?s)\\(.)"
_SPECIAL = r"[\\*?\[{}]|^\s*!"
_HEAD = r"(?s)(?:\\.|[^\\*?\[])*+"
_BRACES = r"\{[^{},]*,[^{}]*\}"


def escape(text: str) -> str:
    """The glob that matches `text` and nothing else."""
    return re.sub(_SPECIAL, r"\\\g<0>", text) if re.search(_SPECIAL, text) else text


def unescape(glob: str) -> str:
    return re.sub(_ESCAPED, r"\1", glob) if "\\" in glob else glob


def head(glob: str) -> str:
    """The text before the first wildcard."""
    return unescape(re.findall(_HEAD, glob)[0])


def is_literal(glob: str) -> bool:
    return re.fullmatch(_HEAD, glob) is not None


def alternatives(glob: str) -> list[str]:
    """`a{b,c}` as `ab` and `ac`."""
    done: list[str] = []
    waiting = [glob]
    while waiting:
        glob = waiting.pop()
        if braces := "{" in glob and re.search(_BRACES, re.sub(_ESCAPED, "__", glob)):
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
    for token in re.findall(_TOKEN, glob):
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

    def __init__(self, text: str, also: tuple[str, ...], bases: tuple[str, ...]) -> None:
        """It names the tools in `also` too, and its relative paths start at `bases`, if any."""
        shape = re.fullmatch(_SHAPE, text.strip())
        if not shape:
            raise ValueError(f"{text!r} is not Tool or Tool(argument), such as Bash(git diff *)")
        self.text = text
        self.bases = bases
        self.tools = alternatives(shape[1])
        names = [name for tool in self.tools for name in _tool_globs(tool)]
        self._tools = [_compiled(tool, re.I) for tool in (*names, *also)]
        self.argument = (shape[2] or "").strip()
        self.negated = self.argument.startswith("!")
        globs = alternatives(self.argument.removeprefix("!"))
        if shape[2] and shape[2] != self.argument and not self.negated:
            globs += alternatives(shape[2])  # the spaces may be part of a name
        if shape[2] and not "".join(globs).strip():
            raise ValueError(f"{text!r} has an empty argument; {shape[1]} alone matches every call")
        self.about_paths = bool(self.argument) and self.names(*PATH_TOOLS)
        # A mount for a negated pattern would also cover what that leaves open.
        self.mountable = self.about_paths and not self.negated
        self.by_domain = self.names("FetchURL") and globs[0].startswith("domain:")
        self.globs = [each for glob in globs for each in self._readings(glob)]
        self.literal = bool(self.argument) and not self.negated and all(map(is_literal, self.globs))

    def _readings(self, glob: str) -> list[str]:
        """The glob, and what Claude Code's forms of it mean."""
        if self.by_domain:
            return [glob.removeprefix("domain:").strip().lower()]
        if self.about_paths and glob.startswith("//"):
            return [glob[1:]]
        readings = [glob]
        if self.names("Bash") and not set(glob) & set("'\"\\\n<#"):  # all its spaces part words
            readings.append(glob := re.sub(" +", " ", glob).strip(" "))
        if self.names("Bash", "Skill") and glob.endswith(":*") and (prefix := glob[:-2].rstrip()):
            readings.append(f"{prefix}*" if prefix[-1] in "/=" else f"{prefix} *")
        if self.names("Agent", "Skill") and not self.names("Bash"):  # their subjects are lower case
            readings = [each.lower().replace("general-purpose", "coder") for each in readings]
            readings.append(glob)
        return list(dict.fromkeys(readings))

    def names(self, *tools: str) -> bool:
        return any(mine.fullmatch(tool) for mine in self._tools for tool in tools)

    def matches(self, *spellings: str) -> bool:
        """Whether the argument fits any spelling of one subject. `ls *` also fits `ls`."""
        if self.by_domain:
            spellings = tuple(map(_domain, spellings))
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
def read_pattern(text: str, *, also: tuple[str, ...] = (), bases: tuple[str, ...] = ()) -> Pattern:
    return Pattern(text, also, bases)


def path_pattern(glob: str, base: str) -> Pattern:
    """A bare glob, taken as a rule about reading would take it."""
    return read_pattern(f"Read({glob})", bases=(base,))


def _tool_globs(tool: str) -> list[str]:
    """`mcp__server` stands for all of its tools, in whose names a dot has become `_`."""
    if not tool.lower().startswith("mcp__"):
        return [tool]
    name = re.sub(r"[.:/@]+", "_", tool)
    return [name, f"{name}__*"] if name.count("__") == 1 else [name]


def _domain(url: str) -> str:
    from urllib.parse import urlsplit

    url = url.strip()
    try:
        return (urlsplit(url if "://" in url else f"//{url}").hostname or "").rstrip(".")
    except ValueError:
        return ""


@lru_cache(maxsize=8)  # one long command may be asked for once for each of its parts
def exact(tool: str, subject: str) -> str:
    """The pattern for this one subject."""
    return f"{escape(tool)}({escape(subject)})" if subject.strip() else escape(tool)
