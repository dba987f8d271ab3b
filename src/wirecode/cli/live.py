"""`wirecode doctor --live`: real requests to one model, as a table."""

import argparse
import sys
from contextlib import ExitStack
from typing import BinaryIO

import msgspec

from wirecode import __version__
from wirecode.cli.terminal import confirm, show
from wirecode.core.errors import WirecodeError
from wirecode.core.figures import amount, dollars
from wirecode.core.views import LivePlan, LiveResult
from wirecode.rpc.views import Options
from wirecode.sdk.harness import Harness


async def run(args: argparse.Namespace) -> int:
    options = Options(
        model=args.model or "", base_url=args.base_url or "", effort=args.effort or ""
    )
    results: list[LiveResult] = []
    async with Harness() as harness:
        plan = await harness.live_begin(options)
        show(_announcement(plan))
        # Typing the flag is the consent; in a terminal, there is a chance to read first.
        if sys.stdin.isatty() and not args.yes and not confirm("Go ahead?"):
            return 1
        with ExitStack() as stack:
            if args.save:  # opened before anything is spent, and written even after Ctrl-C
                stack.callback(_save, stack.enter_context(_create(args.save)), plan, results)
            for _ in plan.checks:
                results.append(result := await harness.live_next())
                show(_row(result))
    show(_total(results))
    if args.save:
        show(f"The exchange is in {args.save}, without headers or keys.")
    return 1 if any(result.level == "problem" for result in results) else 0


def _announcement(plan: LivePlan) -> str:
    server = f" at {plan.server}" if plan.server else ""
    price = "no price is known" if plan.cost is None else f"roughly {dollars(plan.cost)}"
    return (
        f"This sends real requests to {plan.model} ({plan.type}){server}: "
        f"up to about {amount(plan.tokens)} tokens, {price}."
    )


def _row(result: LiveResult) -> str:
    took = f"{result.seconds:.1f} s" if result.exchanges else ""
    row = f"{result.level:<9}{result.check:<16}{took:>8}  "
    return row + f"\n{' ' * len(row)}".join([result.text, *result.notes])


def _total(results: list[LiveResult]) -> str:
    levels = [result.level for result in results]
    tokens = sum(result.usage.input + result.usage.output for result in results)
    costs = [result.cost for result in results if result.cost is not None]
    price = f", {dollars(sum(costs))}" if costs else ""
    counts = f"Problems: {levels.count('problem')}. Warnings: {levels.count('warning')}."
    return f"{counts} Spent: {tokens:,} tokens{price}."


def _create(path: str) -> BinaryIO:
    try:
        return open(path, "xb")
    except OSError as error:
        raise WirecodeError("USAGE", f"{path}: {error.strerror}.") from None


def _save(file: BinaryIO, plan: LivePlan, results: list[LiveResult]) -> None:
    report = {"version": __version__, "plan": plan, "results": results}
    file.write(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
