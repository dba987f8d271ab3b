"""Plain output. Whatever the text holds, a terminal shows it and obeys none of it."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.core.text import printable


def show(text: str) -> None:
    """A result, on stdout."""
    print(printable(text), flush=True)


def say(text: str) -> None:
    """Progress or a problem, on stderr. Losing it is no reason to stop."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def confirm(question: str, flag: str = "--yes") -> bool:
    """Ask, with no as the default."""
    if not sys.stdin.isatty():
        raise WirecodeError("USAGE", f"There is no terminal to ask on; pass {flag} to go ahead.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline(1000).strip().lower() in ("y", "yes")


def reserve_stdout() -> None:
    """Keep stdout for our own output: what a child process or a library writes goes to stderr."""
    stream = sys.stdout
    stream.flush()
    own = os.dup(1)
    os.dup2(2, 1)
    sys.stdout = open(own, "w", encoding=stream.encoding, errors=stream.errors)  # noqa: SIM115
