"""Where a plugin or a marketplace comes from, and fetching it with git."""

import os
import re
import subprocess
from collections.abc import Mapping

from msgspec import Struct

from wirecode.config.files import line
from wirecode.core.errors import WirecodeError
from wirecode.host.paths import expand_home
from wirecode.plugins.files import inside

FETCH_TIMEOUT_S = 600
ARCHIVES = (".zip", ".tar.gz", ".tgz")

_GITHUB_PAGE = re.compile(
    r"(?P<url>https://github\.com/[^/]+/[^/]+)/"
    r"(?:(?:commit|releases/tag)/(?P<exact>.+)|tree/(?P<ref>[^/]+)(?:/(?P<path>.+))?)"
)
_SHORT = re.compile(r"(?P<repo>\w[\w-]*/[\w.-]+)(?:[@#](?P<ref>\S+))?")
_URL = re.compile(r"(https?|ssh|git|file)://\S|\w[\w.-]*@\w[\w.-]*:\S")
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


class Folder(Struct, frozen=True, tag="folder"):
    path: str

    def __str__(self) -> str:
        return self.path


class Repository(Struct, frozen=True, omit_defaults=True, tag="git"):
    url: str
    ref: str = ""  # a branch, tag or commit
    path: str = ""  # of a folder in it

    def __str__(self) -> str:
        text = _PASSWORD.sub("", self.url)
        if self.ref:
            text += f"#{self.ref}"
        return f"{text} ({self.path})" if self.path else text


class Listed(Struct, frozen=True, tag="marketplace"):
    name: str
    market: str

    def __str__(self) -> str:
        return f"{self.name}@{self.market}"


Source = Folder | Repository | Listed


def parse(text: str, cwd: str, env: Mapping[str, str]) -> Source:
    """A folder that exists wins over `owner/repo` and `NAME@MARKET`."""
    path = os.path.normpath(os.path.join(cwd, expand_home(text, env.get("HOME", "~"))))
    if text and os.path.isdir(path):
        is_bare = os.path.isfile(f"{path}/HEAD") and os.path.isdir(f"{path}/objects")
        return Repository(path) if is_bare else Folder(path)
    if found := repository(text):
        return found
    if listed := re.fullmatch(r"([\w.-]+)@([\w.-]+)", text.lower()):
        return Listed(listed[1], listed[2])
    raise WirecodeError("PLUGIN", f'"{text}" is not a folder, git URL, owner/repo or NAME@MARKET.')


def repository(text: str) -> Repository | None:
    if page := _GITHUB_PAGE.fullmatch(text.rstrip("/")):
        return Repository(page["url"], page["exact"] or page["ref"], page["path"] or "")
    if short := _SHORT.fullmatch(text):
        url = f"https://github.com/{short['repo'].removesuffix('.git')}.git"
        return Repository(url, short["ref"] or "")
    if not _URL.match(text):
        return None
    url, _, ref = text.partition("#")
    if url.lower().endswith(ARCHIVES):
        raise WirecodeError("PLUGIN", "Archives are not fetched; unpack it and name the folder.")
    return Repository(url, ref)


def last_word(source: Folder | Repository) -> str:
    """A name for what has none."""
    place = source.path if isinstance(source, Folder) else source.path or source.url
    return os.path.basename(place.rstrip("/")).removesuffix(".git")


def obtain(
    source: Folder | Repository, scratch: str, env: Mapping[str, str]
) -> tuple[str, str | None]:
    """The folder that has the source's files, and their commit."""
    commit = None
    folder = source.path
    if isinstance(source, Repository):
        commit = _fetch(source, f"{scratch}/fetched", env)
        folder = inside(f"{scratch}/fetched", source.path)
    if not os.path.isdir(folder):
        raise WirecodeError("PLUGIN", line(f"{source} is not a folder."))
    return folder, commit


def _fetch(source: Repository, target: str, env: Mapping[str, str]) -> str:
    """Put the repository's files into a new folder, and return their commit."""
    ref = source.ref or "HEAD"
    if not (source.url + ref).isprintable() or not re.fullmatch(r"\w[^\s:]*", ref):
        raise WirecodeError("PLUGIN", line(f"{source} is not a branch, tag or commit."))
    os.mkdir(target)
    git_dir = f"{target}.git"
    elsewhere = ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    online = {name: value for name, value in env.items() if name not in elsewhere}
    online |= {"GIT_DIR": git_dir, "GIT_WORK_TREE": target, "GIT_TERMINAL_PROMPT": "0"}
    # Without the user's settings, the repository's attributes can call up no filter.
    offline = {name: value for name, value in online.items() if not name.startswith("GIT_CONFIG")}
    offline |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(environment: dict[str, str], *words: str) -> str:
        try:
            done = subprocess.run(
                ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", *words],
                cwd=target,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=FETCH_TIMEOUT_S,
            )
        except FileNotFoundError:
            raise WirecodeError("PLUGIN", f"Fetching {source} needs git; install it.") from None
        except subprocess.TimeoutExpired:
            raise WirecodeError("PLUGIN", f"{source} took over {FETCH_TIMEOUT_S} s.") from None
        if done.returncode:
            cause = _PASSWORD.sub("", done.stderr.strip().partition("\n")[0])
            raise WirecodeError("PLUGIN", line(f"Cannot fetch {source}: {cause}"))
        return done.stdout.strip()

    git(offline, "init", "--quiet", "--template=")
    download = ("fetch", "--quiet", "--no-recurse-submodules")
    if re.fullmatch(r"[0-9a-f]{7,39}", ref):  # a server knows commits only by their whole id
        git(online, *download, "--tags", "--", source.url, "refs/heads/*:refs/remotes/*")
    else:
        git(online, *download, "--depth=1", "--", source.url, ref)
        ref = "FETCH_HEAD"
    git(offline, "checkout", "--quiet", "--detach", ref)
    return git(offline, "rev-parse", "HEAD")
