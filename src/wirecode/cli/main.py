"""The entry point: picks a command, and turns errors into one line and an exit code."""

import gc
import io
import os
import stat
import sys
from importlib import import_module

from wirecode import __version__
from wirecode.cli import pack

# Name: module and summary. A module has `configure(parser)` and `run(args) -> int`, maybe async.
COMMANDS = {
    "recover": ("cli.recover", "finish the turn and queue that a crash left"),
    "session": ("cli.session", "list, show, search, rewind, fork, export and check sessions"),
    "review": ("cli.review", "have a read-only reviewer look for faults in your changes"),
    "agents": ("cli.agents", "list the sessions that are open, those that wait for you first"),
    "worktree": ("cli.worktree", "list and remove this repository's worktrees"),
    "web": ("cli.web", "use your sessions in a browser or on a phone"),
    "vis": ("cli.vis", "open the visual debugger"),
    "demo": ("cli.demo", "watch a scripted model fix a bug; needs no key"),
    "login": ("cli.login", "sign in with ChatGPT or OpenRouter, or store a provider's key"),
    "logout": ("cli.logout", "forget a login"),
    "doctor": ("cli.doctor", "check the configuration, keys and programs"),
    "models": ("cli.models", "list models with their provider, window and price"),
    "trust": ("cli.trust", "review and trust this project's configuration"),
    "permissions": ("cli.permissions", "explain what the rules say about a call"),
    "mcp": ("cli.mcp", "add, list and log in to MCP servers"),
    "plugin": ("cli.plugin", "install and manage plugins"),
    "serve": ("cli.serve", "host sessions on a Unix socket"),
    "attach": ("cli.attach", "open the terminal UI on a detached session"),
    "schedule": ("cli.schedule", "run a prompt later, or again and again"),
    "acp": ("cli.acp", "serve an editor over the Agent Client Protocol"),
    "batch": ("cli.batch", "run a file of tasks, one session each"),
    "import": ("cli.importing", "bring over Kimi Code's, Claude Code's or codex's set-up"),
    "completion": ("cli.completion", "print a shell completion script"),
}
WITHOUT_COMMAND = ("cli.chat", "A coding agent for the terminal.")
NO_SESSION = {*COMMANDS, "help", "--help", "-h", "--version", "-V"}
ELSEWHERE = {"-C", "--cd", "-w", "--worktree", "--ssh", "--detach", "--best-of"}
RESUMING = {"-c", "--continue", "-S", "--session", "-r", "--resume"}
# Other agents' commands, which must not become prompts.
THEIR_COMMANDS = {
    "exec": "-p TEXT",
    "resume": "--resume",
    "fork": "session fork",
    "version": "--version",
}
LIKENESS = 0.75  # from which a word counts as a mistyped command or flag


def main(*, packed: bool = False) -> None:
    """Only the installed command is `packed`, since only its `sys.path` is always the same."""
    gc.disable()  # imports make nothing worth collecting
    # Until it has freed a block as large, glibc maps new pages for each request's body.
    bytes(16 << 20)
    _prepare_streams()
    bytecode = pack.install() if packed else None
    try:
        code = _run(sys.argv[1:], bytecode)
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except OSError as error:
        code = 141 if isinstance(error, BrokenPipeError) else _fail(error)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails
    finally:
        _clear_the_way()
    gc.freeze()  # a last collection would only delay the exit
    pack.renew()
    sys.exit(code)


def _prepare_streams() -> None:
    # A stream that our parent closed would lend its number to the next file opened, such as a log.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The launcher has Python ignore its variables, but this one describes the terminal.
        if encoding := os.environ.get("PYTHONIOENCODING", "").partition(":")[0]:
            try:
                sys.stdout.reconfigure(encoding=encoding)
            except LookupError:
                sys.exit(f"error: PYTHONIOENCODING names {encoding!r}, which is not an encoding.")
        if sys.stdout.errors == "strict":
            sys.stdout.reconfigure(errors="backslashreplace")


def _run(argv: list[str], bytecode: pack.Pack | None) -> int:
    if argv in (["--version"], ["-V"]):
        print(f"wirecode {__version__}")
        return 0
    if sys.platform == "win32":
        sys.exit("error: Wirecode needs Linux or macOS. On Windows, run it in WSL.")
    # Two guesses, made before the parser has loaded. A wrong one only costs time.
    given = _flags_and_words(argv)
    if opens_the_ui := os.isatty(0) and not given & {*NO_SESSION, "-p", "--prompt"}:
        from wirecode.tui import early

        early.begin()
    # Whatever writes to a pipe may still be changing files.
    if not given & {*NO_SESSION, *ELSEWHERE, *RESUMING} and not _stdin_is_a_pipe():
        from wirecode.host import early_status

        early_status.begin()
    if sys.platform == "darwin":
        from wirecode.host.limits import allow_more_files

        allow_more_files()
    if bytecode:
        from wirecode.cli import imports, patterns

        imports.install(bytecode)
        patterns.install(bytecode)
    from wirecode.cli import libraries

    libraries.load(["logging"] if opens_the_ui else [])

    import asyncio

    from wirecode.cli.flags import Parser, enter_folder
    from wirecode.core.errors import WirecodeError

    if len(argv) > 2 and argv[0] in ("-C", "--cd") and argv[2] in COMMANDS:
        try:
            enter_folder(argv[1])
        except WirecodeError as error:
            return _fail(error)
        argv = argv[2:]
    if argv[:1] == ["help"]:
        argv = [*argv[1:], "--help"]
    name = argv[0] if argv and argv[0] in COMMANDS else None
    module, summary = COMMANDS[name] if name else WITHOUT_COMMAND
    command = import_module(f"wirecode.{module}")
    parser = Parser(prog=f"wirecode {name}" if name else "wirecode", description=summary)
    command.configure(parser)
    gc.freeze()
    gc.set_threshold(50_000)  # more objects than opening a session makes
    gc.enable()
    try:
        args, extra = parser.parse_known_args(argv[1:] if name else argv)
        if name is None and args.prompt is None and (opening := _opening(extra)):
            args.opening = opening
        elif extra:
            parser.error(_unexpected(extra[0], name, parser.format_help()))
        if name is None and args.folder is not None:
            enter_folder(args.folder)
        try:
            os.getcwd()
        except FileNotFoundError:
            raise WirecodeError("USAGE", "This folder has been deleted; cd to another.") from None
    except WirecodeError as error:
        from wirecode.cli.printers import print_usage_error

        print_usage_error(argv, error)
        return _fail(error)
    try:
        code = command.run(args)
        return int(asyncio.run(code) if asyncio.iscoroutine(code) else code)
    except WirecodeError as error:
        return _fail(error)


def _flags_and_words(argv: list[str]) -> set[str]:
    given = set()
    for word in argv:
        if word.startswith("-") and not word.startswith("--"):
            given |= {f"-{letter}" for letter in word[1:]}
        else:
            given.add(word.partition("=")[0])
    return given


def _stdin_is_a_pipe() -> bool:
    mode = os.fstat(0).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _clear_the_way() -> None:
    """Take back what was begun for a session that did not come."""
    if early := sys.modules.get("wirecode.tui.early"):
        early.give_back()
    if early_status := sys.modules.get("wirecode.host.early_status"):
        early_status.forget()


def _opening(words: list[str]) -> str | None:
    """The prompt to open the UI with. A word that may be meant as a command needs `--` first."""
    match words:
        case ["--", text]:
            return text
        case [text] if not text.startswith("-") and text not in THEIR_COMMANDS:
            if " " in text:
                return text
            import difflib

            return None if difflib.get_close_matches(text, COMMANDS, 1, LIKENESS) else text
    return None


def _unexpected(word: str, command: str | None, help: str) -> str:
    """What someone who typed a word that has no place probably meant."""
    import difflib
    import re

    known = re.findall(r"--[\w-]+", help) + ([] if command else [*COMMANDS])
    said = f"unexpected argument {word!r}"
    if word in COMMANDS and not command:
        return f"{said}: a command comes first, as in `wirecode {word} ...`"
    if word in THEIR_COMMANDS and not command:
        return f"{said}: here that is `wirecode {THEIR_COMMANDS[word]}`"
    if close := difflib.get_close_matches(word.partition("=")[0], known, 1, LIKENESS):
        return f"{said}: did you mean {close[0]}?"
    if command or word.startswith("-"):
        return said
    return f'{said}: a prompt goes in quotes, all as one, as in `wirecode [-p] "fix the test"`'


def _fail(error: Exception) -> int:
    from wirecode.cli.terminal import say

    _clear_the_way()
    say(f"error: {error}")
    return 1
