"""The pack only spares Python the search for a module. It never changes which code runs."""

import os
import sys
from importlib import import_module

import pytest

from wirecode.cli import pack


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports `shop.price` as a new process would, and says whether the pack had it."""
    (tmp_path / "lib/shop").mkdir(parents=True)
    (tmp_path / "lib/shop/__init__.py").touch()
    (tmp_path / "lib/shop/price.py").write_text("VALUE = 1")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "first"), str(tmp_path / "lib")])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(pack, "PACKAGES", {"shop"})

    def start(path=tmp_path / "pack", ahead=()):
        finder = pack.Pack(str(path))
        sys.path[:0] = ahead
        sys.meta_path.insert(0, finder)
        try:
            price = import_module("shop.price")
            finder.renew()
        finally:
            sys.meta_path.remove(finder)
            del sys.path[: len(ahead)]
            sys.path_importer_cache.clear()
            del sys.modules["shop"], sys.modules["shop.price"]
        return price.VALUE, isinstance(price.__loader__, pack._Loader)

    return start


def test_an_edit_or_an_install_counts_at_once(start, tmp_path):
    assert [start(), start()] == [(1, False), (1, True)]
    (tmp_path / "lib/shop/price.py").write_text("VALUE = 22")
    assert [start(), start()] == [(22, False), (22, True)]
    (tmp_path / "first/shop").mkdir(parents=True)
    (tmp_path / "first/shop/__init__.py").touch()
    (tmp_path / "first/shop/price.py").write_text("VALUE = 3")
    assert [start(), start()] == [(3, False), (3, True)]


def test_a_run_writes_the_pack_again_only_for_what_is_new(start, tmp_path):
    start()
    finder = pack.Pack(str(tmp_path / "pack"))
    finder.missed_patterns["a", 0] = lambda: b"first"
    finder.renew()
    (tmp_path / "pack").rename(tmp_path / "early")
    finder.renew()
    assert not (tmp_path / "pack").exists()
    finder.missed_patterns["b", 0] = lambda: b"second"
    finder.renew()
    assert [*pack.Pack(str(tmp_path / "pack")).patterns.values()] == [b"first", b"second"]
    assert start() == (1, True)


def test_what_one_run_puts_on_the_path_reaches_no_other(start, tmp_path):
    (tmp_path / "project/shop").mkdir(parents=True)
    (tmp_path / "project/shop/__init__.py").touch()
    (tmp_path / "project/shop/price.py").write_text("VALUE = 2")
    assert start(ahead=[str(tmp_path / "project")]) == (2, False)
    assert start() == (1, False)


def test_a_damaged_pack_is_written_again_and_a_missing_folder_does_no_harm(start, tmp_path):
    start()
    sound = (tmp_path / "pack").read_bytes()
    not_code = b"T" + sound[1:]  # which reads as True
    for damaged in (b"", b"\xff" * 99, bytes(len(sound)), sound[:40], sound[:-9], not_code):
        (tmp_path / "pack").write_bytes(damaged)
        assert start()[0] == 1
        assert start() == (1, True) and len((tmp_path / "pack").read_bytes()) > len(sound) - 9
    assert start(tmp_path / "gone/pack") == (1, False)
    assert sorted(os.listdir(tmp_path)) == ["lib", "pack"]
