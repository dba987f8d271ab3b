"""The editor and the clipboard of the machine that a client runs on. Neither is given a key."""

import asyncio
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wirecode.config.files import read_whole
from wirecode.config.keys import desktop_env
from wirecode.core.errors import WirecodeError

MAX_DRAFT_BYTES = 16 << 20
# Each program, by a variable which says that it can work.
CLIPBOARDS = {
    "HOME": ["pbcopy"],
    "WAYLAND_DISPLAY": ["wl-copy"],
    "DISPLAY": ["xclip", "-sel", "clip"],
}
# Each prints the clipboard's image as a PNG; osascript spells it in hexadecimal digits.
IMAGE_READERS = {
    "HOME": ["osascript", "-e", "the clipboard as «class PNGf»"],
    "WAYLAND_DISPLAY": ["wl-paste", "--type", "image/png"],
    "DISPLAY": ["xclip", "-sel", "clip", "-t", "image/png", "-o"],
}
CLIPBOARD_TIMEOUT_S = 5
PNG = rb"(?s)\x89PNG\r\n\x1a\n....IHDR.{8}"


async def edit(text: str, home: str, env: Mapping[str, str]) -> str:
    """`text` as the user leaves it in their editor, which takes over the terminal meanwhile."""
    env = desktop_env(home, env)
    command = env.get("VISUAL") or env.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prompt.md")
        path.write_bytes(text.encode())
        line = f"{command} {shlex.quote(str(path))}"
        editor = await asyncio.create_subprocess_shell(line, env=env)
        if code := await editor.wait():
            raise WirecodeError("INVALID", f"{command} ended with {code}; the draft is as it was.")
        draft = read_whole(path, MAX_DRAFT_BYTES).decode("utf-8-sig", "replace")
        return draft.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


async def copy(text: str, home: str, env: Mapping[str, str]) -> None:
    """Put `text` on each clipboard that this machine has."""
    for variable, command in CLIPBOARDS.items():
        if variable in env and shutil.which(command[0]):
            await asyncio.to_thread(
                subprocess.run,
                command,
                input=text.encode(),
                env=desktop_env(home, env),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )


async def pasted_image(home: str, env: Mapping[str, str]) -> bytes:
    """The image on the clipboard, as a PNG."""
    readers = [
        command
        for variable, command in IMAGE_READERS.items()
        if variable in env and shutil.which(command[0], path=env.get("PATH"))
    ]
    if not readers:
        need = "That needs a desktop with xclip or wl-paste, or macOS"
        raise WirecodeError("INVALID", f"The clipboard cannot be read. {need}; or type the path.")
    for command in readers:
        data = await asyncio.to_thread(_printed, command, desktop_env(home, env))
        if digits := re.match(rb".{2}data PNGf((?:[0-9A-F]{2})++)", data):
            data = bytes.fromhex(digits[1].decode())
        if re.match(PNG, data):
            return data
    raise WirecodeError("INVALID", "The clipboard holds no image. Your terminal pastes text.")


def _printed(command: list[str], env: Mapping[str, str]) -> bytes:
    try:
        return subprocess.check_output(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=CLIPBOARD_TIMEOUT_S,
        )
    except subprocess.CalledProcessError:  # how they all say that there is no image
        return b""
    except subprocess.TimeoutExpired:
        raise WirecodeError("INVALID", f"{command[0]} gave no answer.") from None
