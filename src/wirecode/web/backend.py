"""Where the page's sessions run."""

from collections.abc import Mapping

from msgspec import Struct

from wirecode.sdk.harness import Harness
from wirecode.web.folder import Folder


class Backend(Struct, frozen=True, kw_only=True):
    """The environment stays in this process and the server. No page is ever sent it."""

    home: str
    cwd: str
    env: Mapping[str, str]
    folder: Folder
    banner: str = ""  # shown above every view

    def harness(self, cwd: str = "") -> Harness:
        """A connection of the gateway's own to the server, to be entered."""
        return Harness.connect(home=self.home, cwd=cwd or self.cwd, env=self.env)
