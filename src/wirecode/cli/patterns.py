"""Keeps compiled regular expressions in the pack, since `re` compiles them in Python at each start.

Only patterns that are written in the program are kept. One that a function puts together may hold
a key or a user's words.
"""

import _sre  # type: ignore[import-not-found]
import marshal
import re
import sys
from functools import partial
from re import _compiler, _parser  # type: ignore[attr-defined]
from types import FrameType

from wirecode.cli.pack import PACKAGES, Pack

NEWEST_PYTHON = (3, 15)  # whose `re` is known to work as `_program` expects


def install(pack: Pack) -> None:
    if sys.version_info[:2] > NEWEST_PYTHON:
        return
    usual = _compiler.compile

    def compile(pattern: object, flags: int = 0) -> re.Pattern[str]:
        compiled: re.Pattern[str]
        flags = int(flags)  # `re` has subclasses, which cannot be stored
        if type(pattern) is not str:
            compiled = usual(pattern, flags)
        elif program := pack.patterns.get((pattern, flags)):
            compiled = _sre.compile(pattern, *marshal.loads(program))
        else:
            compiled = usual(pattern, flags)
            if _is_written_in(sys._getframe(1), pattern):
                pack.missed_patterns[pattern, flags] = partial(_program, pattern, flags)
        return compiled

    _compiler.compile = compile


def _is_written_in(frame: FrameType, pattern: str) -> bool:
    while frame.f_globals is vars(re) and frame.f_back:
        frame = frame.f_back
    module = frame.f_globals
    if module.get("__name__", "").partition(".")[0] not in PACKAGES:
        return False
    is_constant = any(each is pattern for each in (*frame.f_code.co_consts, *module.values()))
    while frame.f_back and frame.f_back.f_globals is module:
        frame = frame.f_back
    return is_constant or frame.f_code.co_name == "<module>"  # which is being imported


def _program(pattern: str, flags: int) -> bytes:
    """What `re` gives its matching engine, after the pattern itself."""
    parsed = _parser.parse(pattern, flags)
    code = [int(word) for word in _compiler._code(parsed, flags)]
    state = parsed.state
    names = {number: name for name, number in state.groupdict.items()}
    by_number = tuple(map(names.get, range(state.groups)))
    return marshal.dumps((flags | state.flags, code, state.groups - 1, state.groupdict, by_number))
