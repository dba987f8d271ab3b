"""Internal. Showing a page to the user."""

import os

from wirecode.config.keys import desktop_env
from wirecode.host.browser import open_browser


def open_page(url: str, home: str) -> None:
    """The browser gets this process's environment, without the keys that `home` configures."""
    open_browser(url, desktop_env(home, os.environ))
