"""Which files a git command shows or changes, as questions that git can answer beforehand."""

import re

from msgspec import Struct

from wirecode.permissions.options import ParsedOptions

_NAMES = ["--name-only", "--no-renames", "--no-relative", "-z"]
_FILES = ["ls-files", "--full-name", "-z"]
_SUMMARY = "-s --no-patch --stat --shortstat --numstat --name-only --name-status --summary --quiet"
_PATCH = "-p -u -U -L -c --cc --patch --patch-with-stat --unified --word-diff --color-words --check"
_LAYOUT = re.compile(r"-s|--(graph|oneline|pretty|format|check|exit-code|quiet|no-patch).*")
_DIFFERS = {"diff", "show", "diff-tree", "diff-index", "diff-files", "range-diff", "difftool"}
_HISTORIES = {"log", "whatchanged", "reflog"}
_READS_ANY = {"cat-file", "archive", "format-patch", "fast-export", "bundle"}
_WRITES_ANY = {"apply", "am", "pull", "checkout-index", "read-tree", "filter-branch", "filter-repo"}


class GitReach(Struct, frozen=True, kw_only=True):
    writes: bool
    query: list[str] | None = None  # lists the files, from the repository's top
    pathspecs: list[str] = []  # without an answer, it is any file that fits these
    named: list[str] = []  # paths that it surely changes
    creates: bool = False  # it may write files that the repository does not have yet


def of(verb: str, args: list[str], *, listed: bool) -> GitReach | None:
    """`listed`: every option is known to be harmless, so a query may repeat them."""
    return _reading(verb, args, listed) or _writing(verb, args)


def every_file(pathspecs: list[str]) -> list[str]:
    return [*_FILES, "--cached", "--others", "--exclude-standard", "--", *(pathspecs or [":/"])]


def _pathspecs(args: list[str]) -> list[str]:
    return args[args.index("--") + 1 :] if "--" in args else []


def _reading(verb: str, args: list[str], listed: bool) -> GitReach | None:
    options = ParsedOptions(args, "GSen=")
    given = {option for option, _ in options.given}
    patch = not given.isdisjoint(_PATCH.split())
    summary = not given.isdisjoint(_SUMMARY.split())
    pathspecs = _pathspecs(args)
    if verb == "grep":
        untracked = options.has("--untracked --no-index")
        query = [*_FILES, "--cached", *(["--others"] if untracked else []), "--", *pathspecs]
        return GitReach(writes=False, query=query, pathspecs=pathspecs)
    if verb == "show" and options.operands and not pathspecs:
        blobs = [re.fullmatch(r"[^:]*:(?:\d:)?([^./].*)", each) for each in options.operands]
        if paths := [f":/{blob[1]}" for blob in blobs if blob]:
            return GitReach(writes=False, pathspecs=paths if all(blobs) else [])
    if (verb in _DIFFERS and (patch or not summary)) or (verb in _HISTORIES and patch):
        if not listed:
            return GitReach(writes=False, pathspecs=pathspecs)
        cut = len(args) - len(pathspecs)
        kept = [arg for arg in args[:cut] if not _LAYOUT.fullmatch(arg)]
        query = [verb, "--format=", *_NAMES, *kept, *pathspecs]
        return GitReach(writes=False, query=query, pathspecs=pathspecs)
    verbose = verb in ("status", "commit") and options.has("-v --verbose") and "-m" not in given
    if verb in _READS_ANY or verbose or (verb in ("stash", "add") and patch):
        return GitReach(writes=False, pathspecs=pathspecs)
    return None


def _writing(verb: str, args: list[str]) -> GitReach | None:
    spec = {"checkout": "bB=", "switch": "cC=", "restore": "s= --source=", "clean": "e="}
    options = ParsedOptions(args, spec.get(verb, "mXs= --message= --onto="))
    operands = ["@{-1}" if each == "-" else each for each in options.operands]
    pathspecs = _pathspecs(args)
    before = operands[: len(operands) - len(pathspecs)]
    diff = ["diff", *_NAMES, "--end-of-options"]
    # A query repeats operands, and none of them may pass for an option there.
    plain = not any(each.startswith("-") for each in operands)
    match verb:
        case "checkout" | "restore" | "rm" if options.has("--pathspec-from-file"):
            return GitReach(writes=True)
        case "rm" | "mv" if not options.has("--cached -n --dry-run"):
            query = [*_FILES, "--", *operands]
            return GitReach(writes=True, query=query, pathspecs=operands, named=operands)
        case "restore" if not options.has("-S --staged") or options.has("-W --worktree"):
            source = options.values("-s --source") or (
                ["HEAD"] if options.has("-S --staged") else []
            )
            return GitReach(
                writes=True, query=[*diff, *source, "--", *operands], pathspecs=operands
            )
        case "checkout" | "switch" if operands or options.has("-f --force"):
            query = (
                [*diff, *before, "--", *pathspecs] if pathspecs else [*diff, *(before or ["HEAD"])]
            )
            return GitReach(writes=True, query=query, pathspecs=pathspecs)
        case "reset" if options.has("--hard --merge --keep"):
            return GitReach(writes=True, query=[*diff, *(operands or ["HEAD"])])
        case "merge" | "rebase" if len(operands) == 1:
            return GitReach(writes=True, query=[*diff, f"HEAD...{operands[0]}"])
        case "cherry-pick" | "revert" if operands and plain:
            return GitReach(writes=True, query=["show", "--format=", *_NAMES, *operands])
        case "merge" | "rebase" | "cherry-pick" | "revert":
            return GitReach(writes=True)
        case "clean" if not options.has("-n --dry-run"):
            ignored = [] if options.has("-x -X") else ["--exclude-standard"]
            return GitReach(writes=True, query=[*_FILES, "--others", *ignored, "--", *operands])
        case "stash" if before[:1] in (["pop"], ["apply"]) and plain:
            return GitReach(writes=True, query=["stash", "show", *_NAMES, *operands[1:]])
        case "stash" if before[:1] in ([], ["push"], ["save"]):
            if options.has("-u -a --include-untracked --all"):
                return GitReach(writes=True, pathspecs=pathspecs)
            query = [*diff, "HEAD", "--", *pathspecs]
            return GitReach(writes=True, query=query, pathspecs=pathspecs)
        case "apply" if options.has("--check --stat") and not options.has("--apply"):
            return None
    return GitReach(writes=True, creates=verb in ("apply", "am")) if verb in _WRITES_ANY else None
