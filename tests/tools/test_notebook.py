import json

import pytest

from wirecode.tools.base import ToolError


def notebook(*source):
    outputs = [
        {"output_type": "stream", "text": ["total\n"]},
        {"output_type": "display_data", "data": {"image/png": "iVBOR" * 9000}},
    ]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": "# Café"},
        {"cell_type": "code", "metadata": {}, "outputs": outputs, "source": source},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1) + "\n"


@pytest.fixture
def file(work):
    (work / "a.ipynb").write_text(notebook("x = 1\n", 'print("total")'))
    return work / "a.ipynb"


async def test_cells_are_shown_without_binary_outputs(call, file):
    assert (await call("Read", path="a.ipynb")).split("\n")[:-1] == [
        "1\t[Cell 1: markdown]",
        "2\t# Café",
        "3\t[Cell 2: code]",
        "4\tx = 1",
        '5\tprint("total")',
        "6\t[Output]",
        "7\ttotal",
        "8\t(image/png left out)",
    ]


@pytest.mark.parametrize(
    ("old", "new", "source"),
    [
        ('1\nprint("total")', '2\ny = "a"\nprint(y)', ["x = 2\n", 'y = "a"\n', "print(y)"]),
        ("total", "sum", ["x = 1\n", 'print("sum")']),
        ('print("total")\n', "", ["x = 1"]),
        ('"x = 1\\n",', '"x = 3\\n",', ["x = 3\n", 'print("total")']),
    ],
)
async def test_an_edit_changes_one_cell_and_no_other_byte(call, file, old, new, source):
    await call("Edit", path="a.ipynb", old_string=old, new_string=new)
    assert file.read_text() == notebook(*source)


@pytest.mark.parametrize(("old", "error"), [("x = 7", "4\tx = 1"), ('"nbformat"', "break")])
async def test_a_doubtful_edit_changes_nothing(call, file, old, error):
    before = file.read_text()
    with pytest.raises(ToolError, match=error):
        await call("Edit", path="a.ipynb", old_string=old, new_string="y")
    assert file.read_text() == before


async def test_a_broken_notebook_is_plain_text(call, file):
    file.write_text('{"cells": [\n')
    assert await call("Read", path="a.ipynb") == '1\t{"cells": ['


async def test_several_edits_change_cells_also_through_a_link(call, work):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": ['a = "x"\n', "b = 2"]}
    (work / "n.ipynb").write_text(json.dumps({"cells": [cell], "nbformat": 4}, indent=1))
    (work / "latest").symlink_to("n.ipynb")
    edits = [{"old_string": '"x"\nb = 2', "new_string": '"y"\nb = 3'}]
    await call("MultiEdit", path="latest", edits=edits)
    (cell,) = json.loads((work / "n.ipynb").read_text())["cells"]
    assert cell["source"] == ['a = "y"\n', "b = 3"]
