"""The files that the sandbox keeps from a command, because a rule or a guard covers them."""

import os
import posixpath
from typing import Literal

from wirecode.host.paths import within
from wirecode.permissions.rules import Concern, Level, Rules

Mask = Literal["hidden", "frozen"]

MAX_MASKS = 400  # each is a mount, and all of them must fit on one command line
TIMEOUT_S = 30
_SYSTEM_PATH = "/usr/bin:/bin:/run/current-system/sw/bin"
_SKIPPED = (".git", "node_modules", ".venv")
# Every name that `Places` guards fits one of these.
_GUARDED = (".env*", "id_*", "credentials", ".netrc", ".pgpass", ".pypirc", ".git-credentials")
_GUARDED_FOLDERS = (".ssh", ".aws", ".azure", ".gnupg", ".kube", "gcloud", "gh", "config.json")
_CONTROLS = (".gitconfig", ".wirecode", ".kimi-code", ".agents", ".claude", ".mcp.json")


async def masks(rules: Rules) -> dict[str, Mask]:
    """`rules` have judged the command, so what they questioned has been let through since."""
    approved = set(rules.questioned)

    def holds(concerns: list[Concern], path: str) -> bool:
        if any(concern.level is Level.DENY for concern in concerns):
            return True
        return bool(concerns) and not any(within(each, path) for each in approved)

    found: dict[str, Mask] = {}
    for path in sorted(await _candidates(rules)):
        above = {found[folder] for folder in found if within(path, folder)}
        if "hidden" in above or not (stat := await rules.places.host.stat(path)):
            continue
        reading = rules.path("Bash", "read", path, confined=True)
        writing = rules.path("Bash", "write", path, confined=True)
        if stat.kind == "dir" and not rules.places.private(path):  # `.env` may be a virtualenv
            reading = [concern for concern in reading if concern.ruled]
            writing = [each for each in writing if each.ruled or rules.places.control(path)]
        if holds(reading, path):
            found[path] = "hidden"
        elif holds(writing, path) and not above:
            found[path] = "frozen"
        if len(found) > MAX_MASKS:
            raise OSError(
                f"the sandbox protects at most {MAX_MASKS} paths, and rules and guards cover more; "
                "write rules about folders, not about each file"
            )
    return found


async def _candidates(rules: Rules) -> set[str]:
    """The real paths that may be covered. A folder stands for what is in it."""
    places = rules.places
    found = set()
    searches = {root: {*_GUARDED, *_GUARDED_FOLDERS, *_CONTROLS} for root in places.roots}
    for pattern in rules.about_paths(reads=True, writes=True):
        if not pattern.mountable:
            continue
        for start, name in places.starts(pattern):
            inside = [root for root in places.roots if within(root, start)]
            found.update(inside)
            if name is None:
                found.add(start)
                continue
            for folder in inside or [start]:  # searching all of / or ~ would take too long
                searches.setdefault(folder, set()).add(name)
    for folder in sorted(searches, reverse=True):  # one search serves the folders inside it
        outer = next((each for each in searches if each != folder and within(folder, each)), None)
        if outer:
            searches[outer] |= searches.pop(folder)
    for folder, names in searches.items():
        skipped = _any_of("-name", sorted(_SKIPPED))
        wanted = [*_any_of("-iname", sorted(names)), "!", "-type", "l", "-print0"]
        argv = ["find", folder, "(", *wanted, "-o", "-true", ")", *skipped, "-prune"]
        try:
            listed = await places.host.run(argv, "/", env={"PATH": _SYSTEM_PATH}, timeout=TIMEOUT_S)
        except TimeoutError:
            raise OSError(f"the sandbox could not search {folder} in {TIMEOUT_S} s") from None
        found.update(map(posixpath.normpath, filter(None, os.fsdecode(listed.stdout).split("\0"))))
    # The sandbox has finer limits for a repository, in which git has to write.
    return {path for path in found if posixpath.basename(path) != ".git"}


def _any_of(test: str, names: list[str]) -> list[str]:
    choices = [word for name in names for word in ("-o", test, name)]
    return ["(", *choices[1:], ")"]
