import importlib
import sys

from wirecode.tools import cards
from wirecode.tools.entry import ToolEntry

TOOL = "import msgspec\nDESCRIPTION = {!r}\nclass Args(msgspec.Struct):\n    path: str\n"


def test_a_tool_is_offered_without_loading_it_until_its_package_changes(tmp_path, monkeypatch):
    package = tmp_path / "own_tools"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "count.py").write_text(TOOL.format("Count."))
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("own_tools")

    def next_start():
        sys.modules.pop("own_tools.count", None)
        cards._stamp.cache_clear()
        card = cards.Cards(str(tmp_path)).of(ToolEntry(name="Count", module="own_tools.count"))
        assert card.parameters["required"] == ["path"]
        return card.description, "own_tools.count" in sys.modules

    assert next_start() == ("Count.", True)
    assert next_start() == ("Count.", False)
    (package / "count.py").write_text(TOOL.format("Count lines."))
    assert next_start() == ("Count lines.", True)
    (tmp_path / "cache/tools.json").write_text('{"own_tools.count": 1')
    assert next_start() == ("Count lines.", True)
