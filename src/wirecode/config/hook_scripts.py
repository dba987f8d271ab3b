"""The project's own scripts that its hooks name. Trust in a hook covers their content too."""

import hashlib
import posixpath
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress

from wirecode.config.schema import Hook
from wirecode.host.base import Host
from wirecode.host.paths import within

MOST_WORDS = 500  # that are looked up as paths
MOST_BYTES = 16 << 20  # of a script; past that, only its size counts
SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")
# What stands for the project's folder in `$CLAUDE_PROJECT_DIR/x` or `$(git rev-parse ...)/x`.
_VARIABLE_START = re.compile(r"\A(?:\$\w+|.*[)}])/")


async def named_scripts(
    host: Host, hooks: Iterable[Hook], *, root: str, cwd: str
) -> dict[str, str]:
    """A digest by path. Other files do not count, since a hook's log or input changes by itself."""
    words = dict.fromkeys(word for hook in hooks for word in _words(hook.command))
    digests = {}
    for word in [word for word in words if "/" in word or "." in word][:MOST_WORDS]:
        for folder in dict.fromkeys([root, cwd]):
            path = posixpath.normpath(posixpath.join(folder, _VARIABLE_START.sub("", word)))
            with suppress(OSError, ValueError):
                if within(path, root) and (digest := await _digest(host, path)):
                    digests[path] = digest
    return digests


def _words(command: str) -> list[str]:
    """As the shell splits them, and also those inside quotes, as in `sh -c './a.sh; ./b.sh'`."""
    words = re.split(r"[\s;&|<>(=`]+", re.sub("[\"']", "", command))
    with suppress(ValueError):
        words += shlex.split(command)
    return [word.rstrip(")") for word in words]


async def _digest(host: Host, path: str) -> str | None:
    stat = await host.stat(await host.realpath(path))
    if stat is None or stat.kind != "file":
        return None
    if not (path.lower().endswith(SUFFIXES) or await host.read(path, 0, 2) == b"#!"):
        return None
    return f"{stat.size} {hashlib.sha256(await host.read(path, 0, MOST_BYTES)).hexdigest()}"
