"""The editor and the clipboard of the machine that a client runs on. Neither is given a key."""

import asyncio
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
