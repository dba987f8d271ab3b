"""What every host does alike when it hands a command to a shell."""

import errno
import os

PIECE = 30_000  # characters; Linux takes at most 128 KiB in one argument
TERMINAL_ROWS = 50
TERMINAL_COLUMNS = 200


def find_program(program: str, folders: str) -> str | None:
    """On this machine. `folders` is a PATH, whose relative entries are ignored."""
    for folder in folders.split(":"):
        path = os.path.join(folder, program)
        if path.startswith("/") and os.access(path, os.X_OK) and os.path.isfile(path):
            return path
    return None


def in_pieces(command: str) -> tuple[str, list[str]]:
    """A script for `sh -c` and the arguments after its `$0`, which together run `command`."""
    if len(command) <= PIECE:
        return command, []
    pieces = [command[at : at + PIECE] for at in range(0, len(command), PIECE)]
    joined = "".join(f"${{{number + 1}}}" for number in range(len(pieces)))
    return f'eval "set --; {joined}"', pieces


def shell_argv(shell: str, command: str) -> list[str]:
    script, pieces = in_pieces(command)
    return [shell, "-c", script, shell, *pieces]


def no_terminal() -> OSError:
    return OSError(errno.ENOTTY, "The command has no terminal, or has closed it")
