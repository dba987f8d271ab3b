import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from wirecode.testing import Call
from wirecode.tools.base import ToolError


def names(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def save(path, texts, password=None):
    writer = PdfWriter()
    font = names(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in texts:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = names(Font=names(F=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F 9 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(path)


@pytest.mark.parametrize("password", [None, ""])
async def test_a_pdf_is_read_by_page(call, work, password):
    save(work / "a.pdf", ["one", "", "three"], password)
    assert await call("Read", path="a.pdf") == (
        "[Page 1 of 3]\none\n[Page 2 of 3: no text]\n[Page 3 of 3]\nthree"
    )
    assert "Continue with line_offset=2;" in await call("Read", path="a.pdf", n_lines=1)
    assert await call("Read", path="a.pdf", line_offset=-1) == "[Page 3 of 3]\nthree"
    assert "has 3 pages" in await call("Read", path="a.pdf", line_offset=4)


async def test_a_page_that_does_not_fit_can_be_read_on(call, work):
    save(work / "a.pdf", ["a" * 30 + "b"])
    assert "line_offset=1, column_offset=30;" in await call("Read", path="a.pdf", max_chars=30)
    assert await call("Read", path="a.pdf", column_offset=30) == "[Page 1 of 1]\nb"


async def test_a_scanned_or_locked_pdf_says_so(call, work):
    save(work / "a.pdf", ["", ""])
    assert "scanned" in await call("Read", path="a.pdf")
    save(work / "a.pdf", ["one"], "secret")
    with pytest.raises(ToolError, match="encrypted"):
        await call("Read", path="a.pdf")


def test_a_damaged_pdf_is_named_and_leaves_the_terminal_alone(wirecode, model, work):
    (work / "a.pdf").write_bytes(b"%PDF-1.4\n" + b"1 0 obj\n" * 500 + bytes(range(256)) * 500)
    model.add(Call("Read", {"path": "a.pdf"}), "ok")
    assert "EOF marker" not in wirecode("-p", "go").stderr
    assert "damaged" in model.requests[1].results[0]
