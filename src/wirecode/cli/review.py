"""`wirecode review`: have a read-only reviewer report faults in some changes."""

import argparse

from wirecode.cli import flags
from wirecode.cli.headless import run_headless
from wirecode.cli.printers import JsonPrinter, Printer, TextPrinter
from wirecode.core.errors import WirecodeError
from wirecode.core.records import Failure
from wirecode.core.views import CommandResult
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session


class _Json(JsonPrinter):
    """The object of any run, with the review in it. A review that failed has no list to mistake."""

    _review: dict[str, object] = dict.fromkeys(("about", "summary", "findings", "notes"))

    def command(self, result: CommandResult) -> None:
        super().command(result)
        self._review = result.data["review"]

    def _result(self, code: int, error: Failure | None) -> dict[str, object]:
        return super()._result(code, error) | self._review


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("focus", nargs="*", metavar="TEXT", help="what to look at most closely")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--base", metavar="REF", help="all that differs since this branch left REF")
    which("--commit", metavar="SHA", help="one commit")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--output-format", choices=("text", "json"), help="what is printed (default: text)")
    form("--json", dest="output_format", action="store_const", const="json", help="print JSON")
    flags.add_model_flags(parser)


async def run(args: argparse.Namespace) -> int:
    async def begin(session: Session) -> CommandResult | None:
        return await session.run_command(f"/wirecode:review {_which(args)} -- {focus}")

    focus = " ".join(args.focus)
    printer: Printer = _Json() if args.output_format == "json" else TextPrinter()
    options = flags.session_options(args) | {"ephemeral": True}
    return await run_headless(Harness(), None, options, printer=printer, begin=begin)


def _which(args: argparse.Namespace) -> str:
    for flag, ref in (("--base", args.base), ("--commit", args.commit)):
        if ref is not None:
            if ref.split() != [ref] or ref.startswith("-"):
                raise WirecodeError("USAGE", f"{flag} needs a branch or a commit, not {ref!r}.")
            return f"{flag} {ref}"
    return ""
