"""Whether a change broke the syntax of Python, JSON, TOML, YAML or a shell script.

A false alarm sends the model after a fault that is not there, so what is in doubt is not judged.
"""

import asyncio
import json
import posixpath
import re
import sys
import warnings
from collections.abc import Callable

from msgspec import Struct

from wirecode.core.text import clean
from wirecode.host.base import Host
from wirecode.tools.base import Context
from wirecode.tools.textfile import Change

MAX_BYTES = 2**20
SHELL_TIMEOUT_S = 10
LINE_CHARS = 200

_BY_SUFFIX = {
    ".py": "Python",
    ".pyi": "Python",
    ".json": "JSON",
    ".ipynb": "JSON",
    ".jsonc": "JSON with comments",
    ".toml": "TOML",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".sh": "shell",
    ".bash": "shell",
}
_ALLOWS_COMMENTS = re.compile(
    r"/(\.vscode|\.devcontainer|\.zed|Code/User)/"
    r"|/([jt]sconfig[^/]*|\.[^/]*rc|\.?devcontainer|deno|biome|turbo|tslint|typedoc|nx|rush|cspell"
    r"|api-extractor|pyrightconfig|appsettings[^/]*|launchSettings|language-configuration)\.json$"
)
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_QUOTED = rf"""(?s:'''.*?'''|\"\"\".*?\"\"\")|{_JSON_STRING}|'[^'\n]*'"""
_TEMPLATE_TAG = r"(?<!\$)\{\{-?\s*[\w.$/#]|\{%|<%"


class SyntaxFault(Struct, frozen=True):
    line: int
    message: str


async def broken_by(change: Change, context: Context) -> str | None:
    """A note for the model, if the file does not parse and is new or parsed before."""
    if len(change.new) > MAX_BYTES or not change.new.strip():
        return None
    try:
        after = _text(change.new)
        before = _text(change.old or b"")
        language = _language(change.path, after)
        if language is None:
            return None
        if language == "JSON" and before.strip() and await _fault("JSON", before, context.host):
            language = "JSON with comments"
        fault = await _fault(language, after, context.host)
        if fault is None or _is_template(after):
            return None
        if before.strip() and await _fault(language, before, context.host):
            return None
    except (ValueError, RecursionError, MemoryError, OSError):  # not UTF-8, or past a parser
        return None
    if language == "Python":  # the project's own may be newer
        language = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    lines = after.removesuffix("\n").split("\n")
    number = max(1, min(fault.line, len(lines)))
    return clean(
        f"Syntax error: {change.name} was saved, but is not valid {language}. "
        f"Line {number}: {fault.message[:LINE_CHARS]}\n{number}\t{lines[number - 1][:LINE_CHARS]}"
    )


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig")


def _language(path: str, text: str) -> str | None:
    language = _BY_SUFFIX.get(posixpath.splitext(path)[1].lower())
    if language == "JSON" and _ALLOWS_COMMENTS.search(path):
        return "JSON with comments"
    if language in (None, "shell") and text.startswith("#!"):
        interpreter = text.partition("\n")[0]
        if re.search(r"\bpython3\b", interpreter):
            return "Python"
        return "shell" if re.search(r"\b(ba|da)?sh\b", interpreter) else None
    return language


def _is_template(text: str) -> bool:
    """Whether Jinja, Go or ERB tags stand outside strings, so that the file is not final."""
    return re.search(_TEMPLATE_TAG, re.sub(_QUOTED, '""', text)) is not None


async def _fault(language: str, text: str, host: Host) -> SyntaxFault | None:
    if language == "shell":
        return await _shell(text, host)
    return await asyncio.to_thread(_PARSERS[language], text)


def _python(text: str) -> SyntaxFault | None:
    warnings.filterwarnings("ignore", module="<changed file>")  # they would reach the terminal
    try:
        # Compiling, unlike parsing, notices a `return` that has slipped out of its function.
        compile(text, "<changed file>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return SyntaxFault(error.lineno or 1, error.msg)
    return None


def _json(text: str) -> SyntaxFault | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return SyntaxFault(error.lineno, error.msg)
    return None


def _json_with_comments(text: str) -> SyntaxFault | None:
    for extra in (r"//.*|/\*(?s:.*?)(?:\*/|\Z)", r",(?=\s*[\]}])"):
        text = re.sub(
            f"({_JSON_STRING})|{extra}", lambda match: match[1] or "\n" * match[0].count("\n"), text
        )
    return _json(text) if text.strip() else None


def _toml(text: str) -> SyntaxFault | None:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return SyntaxFault(int(line[1]) if line else text.count("\n") + 1, message)
    return None


def _yaml(text: str) -> SyntaxFault | None:
    import yaml

    try:
        # Events only: no tag, such as `!Ref`, has to be known.
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        return SyntaxFault(line, f"{error.problem} {error.context or ''}".strip())
    except yaml.YAMLError as error:
        return SyntaxFault(1, str(error).partition("\n")[0])
    return None


async def _shell(text: str, host: Host) -> SyntaxFault | None:
    if posixpath.basename(host.shell) != "bash":  # plain sh would reject what bash accepts
        return None
    done = await host.run(
        [host.shell, "-n", "-O", "extglob"],
        "/",
        stdin=text.encode(),
        env={"LC_ALL": "C"},
        timeout=SHELL_TIMEOUT_S,
    )
    found = re.search(r"line (\d+): (.*)", done.stderr.decode(errors="replace"))
    return SyntaxFault(int(found[1]), found[2]) if found else None


_PARSERS: dict[str, Callable[[str], SyntaxFault | None]] = {
    "Python": _python,
    "JSON": _json,
    "JSON with comments": _json_with_comments,
    "TOML": _toml,
    "YAML": _yaml,
}
