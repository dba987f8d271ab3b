"""Where a real path lies: in the workspace, among secrets, or under a rule's pattern."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from wirecode.host.base import Host
from wirecode.host.paths import expand_home, within
from wirecode.permissions.patterns import Pattern, escape, head, is_literal, translate

_SECRET_FILE = re.compile(
    r"/(\.env(\.(?!(.*\.)?(example|sample|template)$)[^/]*)?|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|credentials|\.netrc|\.pgpass|\.pypirc|\.git-credentials)$|^/proc/.*/environ$",
    re.I,
)
_KEY_FOLDER = re.compile(
    r"/(\.ssh|\.aws|\.azure|\.gnupg|\.kube|\.docker/config\.json|\.config/(gcloud|gh))(/|$)", re.I
)
_TELLTALES = ("/.", "/id_", "/credentials")  # outside /proc, both of those need one
_LIKE_ASCII = {"İ": "i", "ı": "i", "ſ": "s", "\N{KELVIN SIGN}": "k"}  # where case is ignored
_CONTROL = r"(?i)/(\.git|\.gitconfig|\.wirecode|\.kimi-code|\.agents|\.claude|\.mcp\.json)(/|$)"
_NOT_PRIVATE = ("skills", "agents", "AGENTS.md")  # in our home, but written for the model


class Places:
    """Where a path lies, and which patterns cover it.

    Compiled patterns are dropped whenever `resolve` learns where another folder really is.
    """

    def __init__(
        self,
        *,
        host: Host,
        cwd: str,
        roots: Sequence[str],
        home: str,
        spool: str,
        scratch: str | None,
        projects: Sequence[str],
    ) -> None:
        self.host = host
        self.cwd = cwd
        self.roots = roots
        self.home = home
        self.spool = spool
        self.scratch = scratch
        self.scratch_host = host  # a sandbox keeps the scratch folder in a /tmp of its own
        self._projects = projects  # the project's root, and its other checkouts that concern us
        self._real: dict[str, str] = {}  # where the folders that we and the rules name really are
        self._resolved: set[Pattern] = set()
        self._compiled: dict[tuple[Pattern, bool], re.Pattern[str]] = {}

    async def resolve(self, restrictions: Iterable[Pattern]) -> None:
        """Follow the links in our own folders and in the fixed start of each restricting rule."""
        if not self._real:
            folders = self.home, self.spool, self.host.home
            self._real = {path: await self.host.realpath(path) for path in folders}
            self.home = self._real[self.home]
            self.spool = self._real[self.spool]
            self._compiled.clear()
        for pattern in restrictions:
            if pattern not in self._resolved:
                for fixed in set(map(_fixed, self._anchored(pattern, wide=True))):
                    self._real[fixed] = await self.host.realpath(fixed or "/")
                self._resolved.add(pattern)
                self._compiled.clear()

    def in_workspace(self, path: str) -> bool:
        return self.in_scratch(path) or any(within(path, root) for root in self.roots)

    def in_scratch(self, path: str) -> bool:
        return self.scratch is not None and within(path, self.scratch)

    def host_of(self, path: str) -> Host:
        return self.scratch_host if self.in_scratch(path) else self.host

    def private(self, path: str) -> bool:
        """Whether it is in a folder of keys, or in our home with its config and other sessions."""
        if _KEY_FOLDER.search(self._local(path)):
            return True
        if not within(path.lower(), self.home.lower()):
            return False
        worktrees = [root for root in self.roots if root != self.home and within(root, self.home)]
        shared = [f"{self.home}/{name}" for name in _NOT_PRIVATE]
        return not any(within(path, folder) for folder in (self.spool, *worktrees, *shared))

    def sensitive(self, path: str) -> bool:
        return bool(_SECRET_FILE.search(path)) or self.private(path)

    def telltales(self, folder: str, restrictions: Iterable[Pattern]) -> set[str]:
        """Texts of which a path below `folder` holds one if it is sensitive or restricted.

        They are in small ASCII letters. The empty text is among them if any path may be.
        """
        holds_ours = within(self.home.lower(), folder.lower()) or within(folder, "/proc")
        if holds_ours or self.private(folder) or holding(_TELLTALES, self._local(folder) + "\0"):
            return {""}
        texts = set[str]()
        for pattern in restrictions:
            if pattern.negated or not pattern.argument:
                return {""}
            globs = *self._globs(pattern, wide=True, restricts=True), *pattern.globs
            texts.update(map(_telltale, globs))
        return {""} if holding(texts, folder + "\0") else texts.union(_TELLTALES)

    def control(self, path: str) -> bool:
        """Whether writing it changes what git or Wirecode runs."""
        return bool(re.search(_CONTROL, self._local(path)))

    def _local(self, path: str) -> str:
        """The part below the workspace, whose own place (such as our home) says nothing."""
        return path[max((len(r.rstrip("/")) for r in self.roots if within(path, r)), default=0) :]

    def covers(self, pattern: Pattern, path: str, *, restricts: bool) -> bool:
        """Whether a path pattern fits. A rule that restricts is read widely, others narrowly."""
        if not pattern.argument:
            return True
        wide = restricts != pattern.negated
        if (pattern, wide) not in self._compiled:
            globs = self._globs(pattern, wide=wide, restricts=restricts)
            choices = [_expression(glob, below=wide or is_literal(glob)) for glob in globs]
            if wide:  # outside the workspace, a bare name still fits a file's own name
                choices += [
                    _expression(f"/**/{g}", below=False) for g in pattern.globs if _floats(g)
                ]
            flags = re.S | re.I if wide else re.S
            self._compiled[pattern, wide] = re.compile("|".join(choices), flags)
        return pattern.negated != bool(self._compiled[pattern, wide].fullmatch(path.rstrip("/")))

    def _globs(self, pattern: Pattern, *, wide: bool, restricts: bool) -> list[str]:
        globs = self._anchored(pattern, wide)
        if restricts:
            globs += [
                escape(self._real[fixed].rstrip("/")) + glob[len(escape(fixed)) :]
                for glob in globs
                if (fixed := _fixed(glob)) in self._real
            ]
        return self._in_each_checkout(globs) if wide else globs

    def starts(self, pattern: Pattern) -> list[tuple[str, str | None]]:
        """The real path at which each glob starts, and the name to look for below it, if any."""
        found: list[tuple[str, str | None]] = []
        for glob in self._in_each_checkout(self._anchored(pattern, wide=True)):
            whole = glob.removesuffix("/**")
            start = self._real.get(_fixed(glob), _fixed(glob)) or "/"
            found.append((start, None if is_literal(whole) else posixpath.basename(whole)))
        return found

    def singles_out(self, pattern: Pattern, path: str) -> bool:
        """Whether a pattern is about guarded files, as `.env*` is and `**` is not."""
        named = [head(glob) for glob in self._anchored(pattern, wide=False) if is_literal(glob)]
        spelled = [glob.replace("*", "") for glob in self._anchored(pattern, wide=False)]
        return not pattern.negated and (
            path in named or any(self.sensitive(text) or self.control(text) for text in spelled)
        )

    def _bases(self, pattern: Pattern, wide: bool) -> list[str]:
        """Where a relative pattern starts. A project's own does not depend on where we began."""
        if not pattern.bases:
            return [self.cwd, *self.roots, *self._projects] if wide else [*self.roots, self.cwd][:1]
        copies = self._projects if set(self._projects) & set(pattern.bases) else ()
        added = self.roots[1:] if wide else ()
        return [*pattern.bases, *copies, *added]

    def _in_each_checkout(self, globs: list[str]) -> list[str]:
        """What is written in a worktree ends up in the project, so a full path covers both."""
        roots = set(map(escape, self._projects))
        copies = [
            other + glob.removeprefix(root)
            for glob in globs
            for root in roots
            if within(glob, root)
            for other in roots
            if not within(glob, other)
        ]
        return list(dict.fromkeys(globs + copies))

    def _anchored(self, pattern: Pattern, wide: bool) -> list[str]:
        bases = dict.fromkeys(self._bases(pattern, wide))
        globs = []
        for glob in pattern.globs:
            glob = expand_home(glob, escape(self._real.get(self.host.home, self.host.home)))
            for each in [glob, f"**/{glob}"] if wide and _floats(glob) else [glob]:
                globs += [posixpath.normpath(posixpath.join(escape(base), each)) for base in bases]
        return globs


def holding(texts: Iterable[str], listed: str) -> list[str]:
    """Of the `listed` paths, each ended by a NUL, those with one of the `texts` in any case."""
    folded = "/" + listed.replace("\0", "/")
    for letter, like in _LIKE_ASCII.items():
        folded = folded.replace(letter, like)
    folded = folded.lower()
    starts = (hit.start() for text in texts for hit in re.finditer(re.escape(text), folded))
    # The slash that was put first moves each place one on, and so into the path that it is about.
    ends = {listed.find("\0", start) for start in starts} - {-1}
    return [listed[listed.rfind("\0", 0, end) + 1 : end] for end in ends]


def _telltale(glob: str) -> str:
    """Text that each path holds which the glob covers: from its last name that spells out any."""
    for name in reversed(glob.split("/")):
        plain = re.split(r"[\[\\]", name)[0]
        if runs := re.findall(r"[\w.-]+", plain, re.ASCII):
            return str(max(runs, key=len)).lower()
    return ""


def _floats(glob: str) -> bool:
    return glob.startswith("**/") or ("/" not in glob.rstrip("/") and glob not in ("~", "~/", "."))


def _fixed(glob: str) -> str:
    """The folder or file that a glob names before its first wildcard."""
    return head(glob) if is_literal(glob) else head(glob).rpartition("/")[0]


def _expression(glob: str, *, below: bool) -> str:
    names = [name for name in glob.split("/") if name]
    if below:
        names.append("**")
    return "".join("(?:/.*)?" if name == "**" else "/" + translate(name, "[^/]") for name in names)
