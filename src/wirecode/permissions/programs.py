"""What is known about common programs: which only read, which paths they touch, which destroy."""

import re

from msgspec import Struct

from wirecode.permissions.options import ParsedOptions
from wirecode.permissions.rules import Touch

_GREP = (
    "EFGPHhIabcilLnoqrsvwxz ABCem= --color --count --ignore-case --line-number --recursive"
    " --files-with-matches --fixed-strings --extended-regexp --invert-match --word-regexp"
    " --only-matching --regexp= --include= --exclude= --exclude-dir= --max-count="
)
_RG = (
    "FHINPSUacilnoqsvwx ABCMTegmt= --color= --count --ignore-case --smart-case --line-number"
    " --files --files-with-matches --fixed-strings --no-heading --heading --hidden --json"
    " --multiline --regexp= --glob= --type= --max-count= --max-depth= --context= --sort="
)
# Each read-only program, what it does with its operands, and the options that keep it read-only.
_READERS: dict[str, tuple[Touch | None, str]] = {
    **dict.fromkeys(["true", "false", ":", "pwd", "whoami", "sleep", "nproc"], (None, "LP")),
    **dict.fromkeys(["basename", "dirname", "seq", "printf"], (None, "")),
    **dict.fromkeys(["which", "type", "command"], (None, "avV")),
    "echo": (None, ""),
    "id": (None, "Ggnu"),
    "uname": (None, "amnoprsv"),
    "date": (None, "uRI --utc --iso-8601"),
    "tr": (None, "cds"),
    "cd": ("list", ""),
    "test": ("list", "defsrwxL"),
    "ls": ("list", "AFRSacdghilnoprstu --all --color --human-readable --group-directories-first"),
    "tree": ("list", "adfFi ILP= --dirsfirst --gitignore"),
    "stat": ("list", "L c= --format="),
    "du": ("list", "achkms d= --max-depth="),
    "df": ("list", "hikT"),
    "realpath": ("list", "e"),
    "readlink": ("list", "ef"),
    "file": ("list", "bi --mime --mime-type"),
    "wc": ("list", "Lclmw --lines"),
    "cat": ("read", "AETbensv"),
    "nl": ("read", "bw="),
    "head": ("read", "qv cn= --lines= --bytes="),
    "tail": ("read", "qv cn= --lines= --bytes="),
    "cut": ("read", "s bcdf="),
    "sort": ("read", "Vbfghnrsu kt= --unique --reverse"),
    "uniq": ("read", "cdiu"),
    "cmp": ("read", "ls"),
    "diff": ("read", "Bbiquwy U= --brief --color --unified"),
    "sed": ("read", "En"),
    **dict.fromkeys(["md5sum", "sha1sum", "sha256sum", "tac"], ("read", "")),
    **dict.fromkeys(["grep", "egrep", "fgrep"], ("read", _GREP)),
    "rg": ("read", _RG),
    "jq": ("read", "CMRSacejnrs --raw-output --compact-output --sort-keys --slurp --tab"),
}
# Operands that would make a read-only program write or set something must not fit these.
_OPERANDS = {
    "date": r"(\+[^\n]*)?",
    "uniq": r"[^\n]*",
    "test": r"(!\n)?[^-\n][^\n]*",
    "printf": r"(?![^\n]*%[^a-zA-Z%]*[hjlLtz]*n).*",
    "jq": r"(?!.*\b(env|ENV|import|include|modulemeta)\b).*",  # the environment, and other files
    "sed": r"(((\d+|\$|/[\w ^.-]+/)(,(\d+|\$|/[\w ^.-]+/))?)?[pq];?)+(\n.*)?",
}
# Not cargo, yarn and their like, which let a project choose the program that answers.
_TELLS_VERSION = re.compile(r"python[\d.]*|node|ruby|perl|php|java|gcc|clang|c?make|git|bash|uv")
_FIND_TESTS = re.compile(r"-(i?name|i?path|i?regex|type|m(ax|in)depth|size|[acm](time|min)|perm)")
_FIND_WORDS = re.compile(r"-(print0?|prune|empty|not|o|or|a|and|ls|quit|xdev|executable)|[!()]")
_HISTORY = (
    "MRUabipsuwz GLSn= --stat --shortstat --numstat --name-only --name-status --summary --patch"
    " --no-patch --cached --staged --check --color --no-color --word-diff --unified --diff-filter="
    " --no-ext-diff --exit-code --quiet --oneline --graph --decorate --all --pretty --format"
    " --abbrev-commit --date= --since= --until= --author= --grep= --max-count= --follow --reverse"
    " --merges --no-merges --first-parent"
)
_GIT_READERS = {
    **dict.fromkeys(["diff", "log", "show"], _HISTORY),
    "grep": (
        "EFGHILPWachilnopqvwz ABCem= --cached --color --count --ignore-case --line-number"
        " --files-with-matches --name-only --fixed-strings --extended-regexp --word-regexp"
        " --heading --break --and --or --not"
    ),
    "rev-list": "n= --count --all --left-right",
    "ls-tree": "dlrt --name-only",
    "check-ignore": "qv",
    "status": "bnosuvz --short --branch --porcelain --untracked-files --ignored",
    "blame": "elsw L= --porcelain",
    "ls-files": "cdmosz --cached --modified --others --exclude-standard",
    "rev-parse": "q --abbrev-ref --short --verify --show-toplevel --git-dir --is-inside-work-tree",
    "describe": "--tags --always --long --abbrev",
    "merge-base": "--is-ancestor",
    "shortlog": "ens",
    "branch": "arv --all --list --show-current --contains= --merged=",
    "tag": "l --list",
    "remote": "v",
    "stash": "",
}
GIT_OPTIONS = "P Cc= --no-pager --no-optional-locks --git-dir= --work-tree= --namespace="
# Settings whose value is a program that even `git status` or `git log` may run.
GIT_PROGRAMS = (
    r"core\.fsmonitor|diff\.external|diff\..*\.(command|textconv)|filter\..*|gpg\.(.*\.)?program"
    r"|hook\..*|remote\..*\.promisor|extensions\.partialclone"
)
_GIT_DESTROYS = {
    "reset": "--hard --merge",
    "checkout": "-f --force -B --ours --theirs --pathspec-from-file",
    "switch": "-f --force --discard-changes -C",
    "push": "-f --force-with-lease -d --delete --mirror --prune",
    "branch": "-D -M -f --force",
    "worktree": "-f --force",
    "rm": "-f --force",
    "checkout-index": "-f --force",
    "read-tree": "--reset",
    "update-ref": "-d",
    "gc": "--prune",
}
_WRITERS = {
    **dict.fromkeys(["rm", "rmdir", "unlink", "shred", "tee", "chmod", "chown", "chgrp"], ""),
    **dict.fromkeys(["cp", "mv", "ln"], "tS= --target-directory="),
    "install": "gmot= --target-directory=",
    "mkdir": "m=",
    "touch": "drt=",
    "truncate": "rs=",
}
_OUTPUTS = {"sort": "o= --output=", "curl": "o= --output=", "wget": "O= --output-document="}
_MACHINE = re.compile(
    r"shutdown|reboot|halt|poweroff|mkfs(\..+)?|mkswap|wipefs|s?fdisk|parted|shred"
)
HAS_VERBS = re.compile(
    r"git|gh|npm|npx|pnpm|yarn|bun|deno|cargo|go|uvx?|pip3?|poetry|docker|kubectl|make|just|mvn"
    r"|gradlew?|dotnet|bundle|brew|apt(-get)?|systemctl|terraform|aws|gcloud"
    r"|python[\d.]*|node|ruby|perl|php|(ba|z|da)?sh|source|\."
)
_OTHER_GIT_VERBS = re.compile(
    r"|add|am|apply|archive|bisect|cat-file|cherry-pick|clean|clone|commit|config|fetch"
    r"|for-each-ref|format-patch|help|init|ls-remote|merge|mv|notes|pull|rebase|reflog"
    r"|restore|revert|show-ref|submodule|symbolic-ref|update-index|version"
)


class ProgramUse(Struct):
    """What one run of a program visibly does."""

    paths: list[tuple[Touch, str]] = []
    read_only: bool = False
    deep: Touch | None = None  # it does this to everything in the folders that it is given
    names: list[str] = []  # but only to files whose names fit one of these, if there are any
    skips: list[str] = []  # and none of these
    folder: str = ""  # where it works, if not in the current folder


def is_listed(name: str) -> bool:
    return name in _READERS or name in _WRITERS or name == "find"


def is_git_verb(verb: str) -> bool:
    """Whether it is one of git's common commands."""
    return verb in _GIT_READERS or verb in _GIT_DESTROYS or bool(_OTHER_GIT_VERBS.fullmatch(verb))


def use(name: str, args: list[str]) -> ProgramUse:
    if args == ["--version"] and _TELLS_VERSION.fullmatch(name):
        found = ProgramUse(read_only=True)
    elif name == "git":
        found = _git(args)
    elif name == "find":
        found = _find(args)
    elif name in _READERS:
        found = _reader(name, args)
    else:
        found = ProgramUse()
    if not found.read_only:
        found.paths += [("write", path) for path in _written(name, args)]
        if name in ("rm", "mv"):
            found.deep = "write"
        if name not in ("rm", "touch", "mkdir", "tee", "printf"):
            found.paths += [("mention", re.sub(r"^([\w-]+=)?@?", "", arg)) for arg in args]
    return found


def _reader(name: str, args: list[str]) -> ProgramUse:
    touch, spec = _READERS[name]
    options = ParsedOptions(args, spec, leading=name == "printf")
    operands = options.operands
    fitting = re.fullmatch(_OPERANDS.get(name, ".*"), "\n".join(operands), re.S)
    found = ProgramUse(read_only=name == "echo" or (options.listed and bool(fitting)))
    if name == "sed":
        found.read_only &= "\n" not in "".join(operands[:1])
        operands = operands[1:]
    elif name == "jq" and options.listed:
        operands = operands[1:]
    elif name == "rg" and options.has("--files") and "--files" in args:
        touch = "list"
    elif spec in (_GREP, _RG):
        operands = operands if options.has("-e --regexp") else operands[1:]
        if name == "rg" or options.has("-r -R --recursive"):
            found.deep = "read"
            operands = operands or ["."]
            found.names, found.skips = _searched(name, options)
    elif name == "diff":
        found.deep = "read"
    if touch == "list" and not operands:
        operands = ["."]
    if touch:
        found.paths = [(touch, path) for path in operands]
    return found


def _searched(name: str, options: ParsedOptions) -> tuple[list[str], list[str]]:
    """The file names that a search keeps to, and those that it skips."""
    if name == "rg":
        names = [glob for glob in options.values("-g --glob") if glob[:1] != "!"]
        return names or ([] if options.has("-u -. --hidden") else ["[!.]*"]), []
    # grep takes a file that no filter names unless the first is --include, and later ones win.
    filters = [option for option, _ in options.given if option in ("--include", "--exclude")]
    names = options.values("--include")
    skips = [] if names else options.values("--exclude")
    return names if filters[:1] == ["--include"] else [], skips


def _find(args: list[str]) -> ProgramUse:
    count = next((n for n, arg in enumerate(args) if arg.startswith(("-", "!", "("))), len(args))
    rest = iter(args[count:])
    plain = all(
        next(rest, "") if _FIND_TESTS.fullmatch(arg) else _FIND_WORDS.fullmatch(arg) for arg in rest
    )
    touch: Touch = "write" if "-delete" in args else "list"
    return ProgramUse([(touch, path) for path in args[:count] or ["."]], plain)


def _git(args: list[str]) -> ProgramUse:
    before = ParsedOptions(args, GIT_OPTIONS, leading=True)
    verb, *rest = before.operands or [""]
    options = ParsedOptions(rest, _GIT_READERS.get(verb, ""))
    found = ProgramUse([("list", ".")], folder=(before.values("-C") or [""])[-1])
    if verb not in _GIT_READERS or not (before.listed and options.listed):
        return ProgramUse(folder=found.folder)
    if verb == "stash":
        found.read_only = rest == ["list"]
    elif verb in ("branch", "tag", "remote"):
        found.read_only = not options.operands or options.has("-l --list")
    else:
        found.read_only = True
        touch: Touch = "read" if verb in ("diff", "log", "show", "blame", "grep") else "list"
        named = (
            options.operands[1:] if verb == "grep" and not options.has("-e") else options.operands
        )
        found.paths += [(touch, path) for arg in named for path in {arg, *arg.split(":")[1:]}]
    if before.has("-c --git-dir --work-tree") or len(before.values("-C")) > 1:
        found.read_only = False
    return found


def _written(name: str, args: list[str]) -> list[str]:
    if name == "dd":
        return [arg[3:] for arg in args if arg.startswith("of=")]
    if name in _OUTPUTS:
        letter, long = _OUTPUTS[name].replace("=", "").split()
        return ParsedOptions(args, _OUTPUTS[name]).values(f"-{letter} {long}")
    if name == "tar":
        return _archives(args)
    if name == "zip":
        return ParsedOptions(args).operands[:1]
    if name in ("sed", "perl"):
        options = ParsedOptions(args, "ef= --expression=")
        if not options.has("-i --in-place"):
            return []
        scripts = 0 if options.has("-e -f --expression") else 1
        return [arg for arg in options.operands if arg][scripts:]
    if name not in _WRITERS:
        return []
    options = ParsedOptions(args, _WRITERS[name])
    paths = options.operands
    if name not in ("cp", "mv", "ln", "install") or not paths:
        return paths
    folders = options.values("-t --target-directory")
    sources, target = (paths, folders[0] + "/") if folders else (paths[:-1], paths[-1])
    inside = [f"{target}/{path.rpartition('/')[2]}" for path in sources if target[-1:] in "./~"]
    return [target if sources else ".", *inside, *(sources if name == "mv" else [])]


def _archives(args: list[str]) -> list[str]:
    """Those that tar makes or changes. Its first options need no dash."""
    dashed = [f"-{args[0]}", *args[1:]] if args and args[0].isalpha() else args
    options = ParsedOptions(dashed, "fC= --file= --directory=")
    if not options.has("-c -r -u --create --append --update --delete"):
        return []
    return [path for path in options.values("-f --file") if path != "-"]


def danger(name: str, args: list[str], *, names_file: bool) -> str | None:
    """Why this needs a person's eye even in yolo mode. `names_file`: an argument is a path."""
    if name == "git":
        verb, *rest = ParsedOptions(args, GIT_OPTIONS, leading=True).operands or [""]
        return _git_danger(verb, rest, names_file)
    if name == "rm" and ParsedOptions(args).has("-r -R --recursive"):
        return "deletes whole folders"
    if name == "find" and "-delete" in args:
        return "deletes whatever it finds"
    if name == "dd" and any(re.match("of=/dev/(?!null$)", arg) for arg in args):
        return "writes to a device"
    if _MACHINE.fullmatch(name) or (name == "systemctl" and any(map(_MACHINE.fullmatch, args))):
        return "stops the machine or destroys data"
    if name == "wirecode" and "trust" in args[:1]:
        return "changes which projects are trusted"
    return None


def _git_danger(verb: str, args: list[str], names_file: bool) -> str | None:
    options = ParsedOptions(args, "b=" if verb == "checkout" else "e= --exclude=")
    operands = options.operands
    match verb:
        case "config":
            settings = (
                rf"{GIT_PROGRAMS}|(alias|include|credential).*|core\.(hookspath|.*(command|r))"
            )
            risky = options.has("--global --system") or any(
                re.fullmatch(settings, key, re.I) for key in operands[:2]
            )
            sets = len(operands) > 1 and operands[0] != "get"
            return "changes what git runs, or its settings everywhere" if risky and sets else None
        case "checkout":
            paths = "--" in args or len(operands) > 1 or re.search(r"[*\0]|^:", "".join(operands))
            destroys = bool(paths) or (names_file and bool(operands))
        case "restore":
            destroys = not options.has("-S --staged") or options.has("-W --worktree")
        case "clean":
            destroys = not options.has("-n --dry-run")
        case "stash" | "reflog":
            destroys = any(word in ("drop", "clear", "expire", "delete") for word in operands[:1])
        case "push":
            destroys = any(ref.startswith(("+", ":")) for ref in operands)
        case _:
            destroys = verb in ("filter-branch", "filter-repo", "prune")
    destroys = destroys or options.has(_GIT_DESTROYS.get(verb, ""))
    return "can discard uncommitted work or history" if destroys else None
