"""`wirecode models`: the models that `-m` takes, with provider, window and price."""

import argparse

import msgspec

from wirecode.cli.terminal import say, show
from wirecode.core.errors import WirecodeError
from wirecode.core.views import ModelInfo
from wirecode.sdk.harness import Harness

HEADINGS = ("MODEL", "PROVIDER", "WINDOW", "INPUT", "OUTPUT", "")
UNKNOWN = "-"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Prices are dollars per million tokens."
    parser.add_argument(
        "text",
        nargs="*",
        metavar="TEXT",
        help="show only names that hold it, also from providers that are not set up",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


async def run(args: argparse.Namespace) -> int:
    text = " ".join(args.text)
    async with Harness() as harness:
        found = await harness.find_models(text)
    for problem in found.problems:
        say(f"warning: {problem}")
    if not found.models:
        raise WirecodeError("UNKNOWN_MODEL", f'No model has "{text}" in its name.')
    if args.json:
        for model in found.models:
            show(msgspec.json.encode(model).decode())
        return 0
    rows = [HEADINGS, *map(_row, found.models)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        show("  ".join(cells).rstrip())
    return 0


def _row(model: ModelInfo) -> tuple[str, ...]:
    window = f"{model.window:,}" if model.window else UNKNOWN
    read, written = model.dollars or (UNKNOWN, UNKNOWN)
    return model.name, model.provider, window, read, written, model.problem or ""
