"""A module that is loaded directly from the pack is what the usual import would have made."""

import builtins
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from wirecode.cli import imports, pack

FILES = {
    "__init__.py": "from . import stock\nfrom .price import *",
    "price.py": "import sys\nfrom . import stock\nLOADED_BY = sys._getframe(3).f_code.co_name",
    "stock.py": "from . import price",  # a circle
    "till/__init__.py": "",
    "till/drawer.py": "from ..price import LOADED_BY\nimport os\nassert 'SHUT' not in os.environ",
}


@pytest.fixture
def process(tmp_path, monkeypatch):
    """Within it, `shop` is imported as by a new process with so many further threads."""
    for name, text in FILES.items():
        (tmp_path / "lib/shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lib/shop" / name).write_text(text)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "lib")])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(pack, "PACKAGES", {"shop"})

    @contextmanager
    def process(threads=0):
        finder = pack.Pack(str(tmp_path / "pack"))
        with monkeypatch.context() as patch:
            patch.setattr(sys, "meta_path", [finder, *sys.meta_path])
            patch.setattr(builtins, "__import__", builtins.__import__)
            patch.setattr(imports, "_thread", SimpleNamespace(_count=lambda: threads))
            patch.setattr(threading, "active_count", lambda: threads + 1)
            imports.install(finder)
            try:
                yield
                finder.renew()
            finally:
                for name in [name for name in sys.modules if name.split(".")[0] == "shop"]:
                    del sys.modules[name]

    with process():
        import shop.till.drawer  # noqa: F401
    return process


def test_the_modules_are_alike_and_a_second_thread_brings_back_the_locks(process):
    def described(threads):
        with process(threads):
            import shop.till.drawer

            modules = [shop, shop.price, shop.stock, shop.till, shop.till.drawer]
            places = ("__name__", "__package__", "__file__", "__path__")
            found = [(set(vars(each)), [*map(vars(each).get, places)]) for each in modules]
            return shop.LOADED_BY, found

    direct, usual = described(0), described(1)
    assert (direct[0], usual[0]) == ("_load", "_load_unlocked")
    assert direct[1] == usual[1]


def test_what_is_edited_missing_or_failing_is_as_ever(process, tmp_path, monkeypatch):
    with process():
        with pytest.raises(ImportError, match="cannot import name 'safe'"):
            from shop import safe  # noqa: F401
        with pytest.raises(ModuleNotFoundError):
            import shop.safe.key
        monkeypatch.setenv("SHUT", "")
        with pytest.raises(AssertionError):
            from shop.till import drawer  # noqa: F401
        assert "shop.till.drawer" not in sys.modules
    (tmp_path / "lib/shop/price.py").write_text("VALUE = 22")
    with process():
        import shop

        assert shop.VALUE == 22
