"""A PDF's text, page by page. It is slow, so call it off the event loop."""

import logging
import time
from io import BytesIO

import pypdf

from wirecode.core.text import counted
from wirecode.tools.base import ToolError

MAX_SECONDS = 20  # no further page is begun after this

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # or it warns on the terminal


def read(data: bytes, first: int, count: int, column: int, budget: int) -> tuple[str, int]:
    """The text from page `first` on, `column` characters in; and how many pages that shows."""
    try:
        return _read(pypdf.PdfReader(BytesIO(data)), first, count, column=column, budget=budget)
    except pypdf.errors.FileNotDecryptedError:
        raise ToolError("This PDF is encrypted, and cannot be read without its password.") from None
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise ToolError(f"This PDF is damaged or of a kind that cannot be read: {error}") from None


def _read(
    reader: pypdf.PdfReader, first: int, count: int, column: int, budget: int
) -> tuple[str, int]:
    deadline = time.monotonic() + MAX_SECONDS
    total = len(reader.pages)
    first = max(total + first + 1 if first < 0 else first, 1)
    if first > total:
        return f"[This PDF has {counted(total, 'page')}, and line_offset counts pages.]", 0
    last = min(first + count - 1, total) if count else total
    pages: list[str] = []
    has_text = False
    rest = f"line_offset={last + 1}" if last < total else None
    for number in range(first, last + 1):
        text = reader.pages[number - 1].extract_text().strip().replace("\0", "")
        heading = f"[Page {number} of {total}{'' if text else ': no text'}]\n"
        shown = text if pages else text[column:]
        if pages and (len(heading + shown) > budget or time.monotonic() > deadline):
            rest = f"line_offset={number}"
            break
        has_text = has_text or bool(text)
        pages.append((heading + shown[:budget]).removesuffix("\n"))
        if len(shown) > budget:
            rest = f"line_offset={number}, column_offset={column + budget}"
            break
        budget -= len(heading + shown) + 1
    lines = list(pages)
    if not has_text:
        lines = [
            f"[No text on pages {first} to {first + len(pages) - 1} of {total}. "
            "They are blank, or scanned images that need OCR.]"
        ]
    if rest:
        lines.append(f"[More follows. Continue with {rest}; in a PDF, line_offset counts pages.]")
    return "\n".join(lines), len(pages)
