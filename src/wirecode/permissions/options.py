"""A program's arguments, split into options and operands as getopt would."""

from collections.abc import Sequence
from functools import cache


@cache
def _table(spec: str) -> dict[str, bool]:
    """`"ab n= --all --lines="` as each option and whether it takes a value."""
    table = {}
    for entry in spec.split():
        name = entry.rstrip("=")
        for option in [name] if name.startswith("--") else [f"-{letter}" for letter in name]:
            table[option] = entry.endswith("=")
    return table


class ParsedOptions:
    """A program's arguments as options and operands, each in the order given. It never changes."""

    def __init__(self, args: Sequence[str], spec: str = "", *, leading: bool = False) -> None:
        """With `leading`, options end at the first operand."""
        table = _table(spec)
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                self.given.append(
                    (name, next(rest, "") if table.get(name) and not equals else value)
                )
            elif arg.startswith("-") and arg != "-":
                for at, letter in enumerate(arg[1:], 2):
                    if table.get(f"-{letter}"):
                        self.given.append((f"-{letter}", arg[at:] or next(rest, "")))
                        break
                    if not letter.isdigit():
                        self.given.append((f"-{letter}", ""))
            else:
                self.operands += [arg, *rest] if leading else [arg]
        # A program that takes no value where we think it does would read that one as an option.
        self.listed = all(name in table and value[:2] != "--" for name, value in self.given)

    def values(self, names: str) -> list[str]:
        """The values given for any of these options. A long one may be abbreviated."""
        wanted = names.split()
        return [value for name, value in self.given if any(w.startswith(name) for w in wanted)]

    def has(self, names: str) -> bool:
        return bool(self.values(names))
