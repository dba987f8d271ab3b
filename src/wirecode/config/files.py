"""Reading the files that users write, whichever machine they are on."""

import os

from wirecode.core.errors import WirecodeError
from wirecode.core.text import printable
from wirecode.host import files
from wirecode.host.base import Host

MAX_BYTES = 1 << 20
# Where a project or a home folder keeps settings. A later one wins.
FOLDERS = (".claude", ".agents", ".kimi-code", ".wirecode")


def mistake(source: str, problem: str) -> WirecodeError:
    return WirecodeError("CONFIG", line(f"{source}: {problem}"))


def line(text: str) -> str:
    """`text` as one harmless line: it may quote a stranger's repository."""
    return printable(text).replace("\n", "\\n")


def decode(data: bytes, path: str) -> str:
    if len(data) > MAX_BYTES:
        raise mistake(path, "is larger than the limit of 1 MiB")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise mistake(path, f"line {number} is not UTF-8; save the file as UTF-8") from None


async def read(host: Host, path: str) -> bytes | None:
    """A file's bytes, cut just past the limit; None when it is absent."""
    try:
        return await host.read(path, 0, MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise mistake(path, f"cannot be read: {error.strerror or error}") from None


def read_whole(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    """All of a regular file on this machine. One that is past `limit` is refused, not cut."""
    name = os.fspath(path)
    data = files.read(name, 0, limit + 1)
    if len(data) > limit:
        raise mistake(name, f"is larger than the limit of {limit >> 20} MiB")
    return data


async def read_markdown(host: Host, path: str) -> str | None:
    if (data := await read(host, path)) is None:
        return None
    # These load without trust, and a link to a private key would hand that key to the model.
    if not (await host.realpath(path)).lower().endswith((".md", ".mdc", ".markdown")):
        raise mistake(path, "is a link to something other than a Markdown file")
    return decode(data, path)


async def is_personal(host: Host, folder: str, home: str) -> bool:
    """Whether a settings folder is the user's own, as when the workspace is their home folder."""
    own = [home, *(f"{host.home}/{name}" for name in FOLDERS)]
    return await host.realpath(folder) in [await host.realpath(path) for path in own]
