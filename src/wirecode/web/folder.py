"""What the web client keeps on disk. It lies beside the server's socket, for the owner only."""

import os
import secrets
import tempfile
from pathlib import Path

from wirecode.rpc import unix


class Folder:
    def __init__(self, home: str) -> None:
        self.path = Path(unix.folder_of(home), "web")
        for each in (Path(home), self.path.parent, self.path):
            each.mkdir(0o700, parents=True, exist_ok=True)

    def read(self, name: str) -> str:
        try:
            return (self.path / name).read_text().strip()
        except FileNotFoundError:
            return ""

    def write(self, name: str, text: str) -> None:
        descriptor, partial = tempfile.mkstemp(dir=self.path)
        with open(descriptor, "w") as file:
            file.write(text)
        os.replace(partial, self.path / name)

    def token(self) -> str:
        """Read anew each time, so that a rotation by another process holds at once."""
        return self.read("token") or self.rotate_token()

    def rotate_token(self) -> str:
        token = secrets.token_urlsafe(24)
        self.write("token", token)
        (self.path / "devices").unlink(missing_ok=True)  # they are logged out too
        return token
