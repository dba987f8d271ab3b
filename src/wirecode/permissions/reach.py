"""What a program may reach beyond what `programs` is sure of. Only deny and ask rules look here."""

import re

from msgspec import Struct

from wirecode.permissions import programs
from wirecode.permissions.options import ParsedOptions
from wirecode.permissions.shell import SHELLS, WRAPPERS, is_system

_INTERPRETER = re.compile(
    r"(python|pypy|perl|ruby|php|lua)[\d.]*|node(js)?|deno|tsx|ts-node|Rscript"
)
_SCRIPT = re.compile(r".+\.(py|sh|[cm]?js|ts|rb|pl)")
_AWK_REACHES = re.compile(r"system|getline|(?:^|[;}])(?>[^;}]*?print)[^;}]*[>|]")
# A command or flag that reads or writes a file: `w out`, `3r in`, `s/a/b/gw out`.
_SED_REACHES = re.compile(r"(^|[;{\n/|]|\d|\$) ?[gp]{0,2}[rRwW] +[\w.~/-]+($|\n)(?<!/)")
_PACKER = re.compile(r"(gun|g|bun|b)zip2?|(un)?(xz|zstd|lzma|lz4|compress)|pigz")
_IN_PLACE = {"dos2unix", "unix2dos", "sponge", "rename", "ed", "ex", "vi", "vim", "patch"}
_COPIERS = {"cp", "rsync", "scp", "tar", "zip", "7z", "ag", "ack"}
_VIEWERS = {"jq", "less", "more", "bat", "base64", "od", "xxd", "strings", "zcat", "comm", "paste"}
# An argument of these that is only known at run time is hardly ever a file.
_PATHLESS = {"git", "gh", "kill", "pkill", "ps", "wait", "exit", "return", "read", "set", "shift"}
_RUNNER = re.compile(
    r"(uv|poetry|pipenv|pdm|hatch|rye|pixi|conda|mamba|pipx|uv tool) run"
    r"|(npm|pnpm|yarn|bundle|mise|asdf|pyenv|rbenv) (exec|dlx|x)"
    r"|npx|bunx|uvx|ionice|[sl]trace|unbuffer|chronic|fakeroot|xvfb-run|caffeinate|valgrind"
)
_CHECKER = re.compile(
    r"(python[\d.]* -m )?(pytest|unittest|mypy|pyright|pylint|flake8|jest|vitest|mocha|rspec|tsc"
    r"|eslint|shellcheck|make|just)( |$)|\S+ (run )?(test|check|vet|build)( |$)"
)
_RUNS = {"run", "exec", "x", "dlx", "foreach", "-m"}


class Reach(Struct, kw_only=True):
    changes: list[str] = []  # files, and folders with all that is in them
    reads: list[str] = []  # likewise
    may_change: list[str] = []  # files
    code: bool = False  # it runs code that is not in view, which may read and write anything
    writes_unnamed: bool = False  # as a patch or an archive does


def is_known(name: str) -> bool:
    """Whether anything is known about what a program of this name does."""
    listed = (SHELLS, WRAPPERS, _IN_PLACE, _COPIERS, _VIEWERS, ("git", "dd", "awk", "unzip"))
    return (
        programs.is_listed(name)
        or any(name in names for names in listed)
        or any(each.fullmatch(name) for each in (_INTERPRETER, _PACKER, _RUNNER))
    )


def takes_paths(name: str) -> bool:
    return name not in _PATHLESS


def of(program: str, args: list[str]) -> Reach:
    name = program.rpartition("/")[2]
    options = ParsedOptions(args)
    operands = options.operands
    reach = Reach(code=_runs_code(program, args), writes_unnamed=_unpacks(name, args))
    if _PACKER.fullmatch(name):
        if not options.has("-c -t -l --stdout --test --list"):
            reach.changes = operands
    elif name in _IN_PLACE or (name.endswith("awk") and "inplace" in args):
        reach.changes = operands
    elif name in ("chmod", "chown", "chgrp") and options.has("-R --recursive"):
        reach.changes = operands[1:]
    elif name in ("cp", "rsync", "scp"):
        reach.reads = operands[:-1]
    elif name in _COPIERS:
        reach.reads = operands
    if name in ("rsync", "scp"):
        reach.may_change = operands[-1:]
    elif _may_change_operands(name, args):
        values = [value for _, value in options.given if value]
        reach.may_change = operands + values
    return reach


def _may_change_operands(name: str, args: list[str]) -> bool:
    if _CHECKER.match(" ".join([name, *args[:2]])):
        return ParsedOptions(args).has("--fix --write")
    return bool(_INTERPRETER.fullmatch(name)) or (takes_paths(name) and not is_known(name))


def _runs_code(program: str, args: list[str]) -> bool:
    folder, _, name = program.rpartition("/")
    if args in (["--version"], ["-V"], ["--help"]):
        return False
    if _INTERPRETER.fullmatch(name):
        # A module is an installed program, as `pytest` is.
        options = ParsedOptions(args, "cmWX=", leading=True)
        first = next((option for option, _ in options.given if option in ("-c", "-m")), None)
        return not (name.startswith("py") and first == "-m")
    if name in SHELLS:
        return not ParsedOptions(args, "o=", leading=True).has("-c")
    if name in ("source", "."):
        return not "".join(args[:1]).endswith("/activate")
    if name.endswith("awk"):
        return "-f" in args or any(map(_AWK_REACHES.search, args))
    if name == "sed":
        options = ParsedOptions(args, "ef= --expression= --file=")
        scripts = options.values("-e --expression") or options.operands[:1]
        return options.has("-f --file") or any(map(_SED_REACHES.search, scripts))
    installed = is_system(program) or folder.endswith(("/bin", "/.bin", "/sbin"))
    return bool(_SCRIPT.fullmatch(name)) or not installed


def _unpacks(name: str, args: list[str]) -> bool:
    options = ParsedOptions(args)
    match name:
        case "patch":
            return not options.has("--dry-run")
        case "tar":
            return options.has("-x --extract --get") or bool(args and re.match(r"\w*x", args[0]))
        case "unzip":
            return not options.has("-l -p -t")
        case "7z":
            return args[:1] in (["x"], ["e"])
    return False


def runner_start(name: str, args: list[str]) -> int | None:
    """Where the command starts among the arguments of a program such as `uv run`."""
    for count in range(3):
        if _RUNNER.fullmatch(" ".join([name, *args[:count]])):
            rest = (at for at in range(count, len(args)) if not args[at].startswith("-"))
            return next(rest, None)
    return None


def may_wrap(name: str, args: list[str]) -> bool:
    """Whether some of its arguments could be a command that it runs."""
    if name == "git":
        verb, *rest = ParsedOptions(args, programs.GIT_OPTIONS, leading=True).operands or [""]
        runs = verb == "rebase" and ParsedOptions(rest).has("-x --exec")
        return runs or (verb in ("submodule", "bisect") and not _RUNS.isdisjoint(rest))
    if programs.HAS_VERBS.fullmatch(name):  # `docker rm` and `npm install touch` run neither
        return not _RUNS.isdisjoint(args[:3])
    return bool(_RUNNER.fullmatch(name)) or not (is_known(name) or name in ("man", "help"))
