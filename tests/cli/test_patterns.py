"""A pattern from the pack is the one that `re` compiles, and none holds a user's words."""

import re
import sys
from re import _compiler

import pytest

from wirecode.cli import pack, patterns

SOURCE = r"""
import re

NAMED = re.compile(r"(?P<word>[^\W\d]+)(-)?(?(2)\1|é{2,})(?<!x)", re.I | re.M)
PUT_TOGETHER = "(?x) a | " + NAMED.pattern[:18]

def word(letters):
    return re.compile(f"[{letters}]+")

AT_IMPORT = word("a-f")

def use(secret):
    return [NAMED, re.compile(r"[\U00010000-\U0010ffff]$"), re.compile(PUT_TOGETHER),
            re.compile(f"key {secret}"), re.compile(secret), word(secret[:2]), re.compile(b"bytes")]
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs SOURCE as a new process would. Returns its patterns, and those that `re` compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    usual = _compiler.compile

    def start(module="wirecode.shop"):
        compiled = []

        def compile(pattern, flags):
            compiled.append(pattern)
            return usual(pattern, flags)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_compiler, "compile", compile)
            re.purge()
            patterns.install(kept := pack.Pack(str(tmp_path / "pack")))
            exec(SOURCE, names := {"__name__": module})
            found = names["use"]("sk-secret")
        kept.renew()
        return found, compiled

    return start


def test_the_programs_own_patterns_are_compiled_once(start, tmp_path):
    (first, _), (second, compiled) = start(), start()
    assert compiled == ["key sk-secret", "sk-secret", "[sk]+", b"bytes"]
    assert b"sk-secret" not in (tmp_path / "pack").read_bytes()
    assert second == first  # their flags and their code
    found = second[0].match("Ab-aB")
    assert (found.groups(), found["word"], found.lastgroup) == (("Ab", "-"), "Ab", None)
    assert second[2].match("b").lastgroup == "word"


def test_an_extensions_patterns_are_not_kept(start, tmp_path):
    start("someones_extension")
    assert not (tmp_path / "pack").exists()
