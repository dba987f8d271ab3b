"""`--best-of N`: try a prompt several times, and apply the smallest change that passes a check."""

import argparse
from typing import Any

import msgspec

from wirecode.batch.attempts import MOST_ATTEMPTS, Attempt, Attempts, Contest, best
from wirecode.cli import flags
from wirecode.cli.headless import run_headless
from wirecode.cli.printers import JsonPrinter, Printer
from wirecode.cli.prompt import Prompt
from wirecode.cli.terminal import columns, say, show
from wirecode.core import items
from wirecode.core.errors import WirecodeError
from wirecode.core.figures import amount, dollars
from wirecode.core.records import Failure
from wirecode.core.text import counted, one_line
from wirecode.core.totals import spending
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session

JOBS = 4
CHECK_TIMEOUT_S = 600
EXCLUDED = {
    "-c": "latest",
    "-S": "session",
    "--detach": "detach",
    "--worktree": "worktree",
    "--ephemeral": "ephemeral",
    "--output-schema": "schema_file",
    "--plan": "plan",
    "--ssh": "ssh",
}


class _Json(JsonPrinter):
    """The object of any run, with the attempts in it and what all of them spent."""

    def __init__(self) -> None:
        super().__init__()
        self.attempts: list[Attempt] = []

    def _result(self, code: int, error: Failure | None) -> dict[str, object]:
        costs = [each.cost for each in self.attempts if each.cost is not None]
        return super()._result(code, error) | {
            "text": next((each.text for each in self.attempts if each.chosen), ""),
            "usage": sum((each.usage for each in self.attempts), spending([]).usage),
            "cost": sum(costs) if costs else None,
            "attempts": self.attempts,
        }


def contest_of(args: argparse.Namespace, options: dict[str, Any]) -> Contest:
    count = args.best_of
    models = [name.strip() for given in args.models for name in given.split(",") if name.strip()]
    if problem := _misuse(args, models):
        raise WirecodeError("USAGE", problem)
    shares = {}
    if args.max_cost:
        shares["max_cost"] = args.max_cost / count
    if args.max_tokens:
        shares["max_tokens"] = max(1, args.max_tokens // count)
    return Contest(
        count=count,
        models=models or [""],
        check=args.check,
        check_timeout=args.check_timeout or CHECK_TIMEOUT_S,
        jobs=args.jobs or JOBS,
        options=options | shares,
    )


def _misuse(args: argparse.Namespace, models: list[str]) -> str | None:
    if not 1 <= args.best_of <= MOST_ATTEMPTS:
        return f"--best-of takes 1 to {MOST_ATTEMPTS} attempts."
    if not (args.check or "").strip():
        return "--best-of needs --check COMMAND, which tells whether an attempt has succeeded."
    if 0 in (args.jobs, args.check_timeout):
        return "-j and --check-timeout must be at least 1."
    if len(models) > args.best_of:
        return f"--best-of {args.best_of} cannot try {len(models)} models."
    if flags.output_format(args) not in ("text", "json"):
        return "--best-of prints text or json."
    given = (flag for flag, name in EXCLUDED.items() if getattr(args, name))
    return next((f"--best-of cannot go with {flag}." for flag in given), None)


async def run(contest: Contest, prompt: Prompt, format: str) -> int:
    async def send(session: Session, approach: str) -> None:
        piped = "\n\n".join(filter(None, (prompt.piped, approach)))
        await msgspec.structs.replace(prompt, piped=piped).send(session)

    async def begin(session: Session) -> None:
        await attempts.prepare()
        for notice in attempts.notices:
            if notice not in session.notices:
                say(f"warning: {notice}")
        try:
            await attempts.run()
            await _apply(attempts.all, session, prompt.words or prompt.piped)
        finally:
            if format == "text":
                show(_report(attempts.all))
            say(_where(attempts.all))

    harness = Harness()
    attempts = Attempts(harness, contest, send=send, on_item=_follow, on_end=_announce)
    printer = Printer()
    if format == "json":
        printer = _Json()
        printer.attempts = attempts.all
    options = {"needs_model": False}
    return await run_headless(
        harness, None, options, printer=printer, begin=begin, pipe_is_open=prompt.pipe_is_open
    )


async def _apply(attempts: list[Attempt], session: Session, words: str) -> None:
    winner = best(attempts)
    if winner is None:
        raise WirecodeError("NO_ATTEMPT_PASSED", _why_none(attempts))
    merged = await session.merge_worktree(winner.worktree, prompt=words)
    if merged.conflicts:
        problem = f"Attempt {winner.number} passes, but {', '.join(merged.conflicts)} changed here"
        advice = f'`wirecode -p "/merge {winner.worktree} --markers"` marks the conflicts.'
        raise WirecodeError("MERGE_FAILED", f"{problem} meanwhile. Nothing was applied. {advice}")
    winner.chosen = True
    if merged.files:
        undo = f"wirecode session rewind {session.id}"
        say(f"Applied attempt {winner.number}. `{undo}` takes it back.")
    else:
        say("warning: the check passes, but there was nothing to apply.")
    if winner.error:  # the check need not cover all that was asked for
        problem = f"Attempt {winner.number} passes the check, but it did not finish: {winner.error}"
        raise WirecodeError("ATTEMPT_UNFINISHED", problem)


def _why_none(attempts: list[Attempt]) -> str:
    if all(each.error and not each.files for each in attempts):
        return f"No attempt finished, so nothing was changed. {attempts[0].error}"
    if any(each.passed for each in attempts):
        return "The check passes only where nothing was done, so nothing was changed."
    return "No attempt passes the check, so nothing was changed."


def _follow(attempt: Attempt, item: items.AnyItem) -> None:
    match item:
        case items.Call(state="done" | "failed"):
            mark = "✗" if item.state == "failed" else "•"
            say(f"[{attempt.number}] {mark} {item.name} {one_line(item.headline, 160)}".rstrip())
        case items.Retry():
            say(f"[{attempt.number}] {item.error.message} (trying again)")
        case items.Notice(level="warning"):
            say(f"[{attempt.number}] warning: {item.text}")


def _announce(attempt: Attempt) -> None:
    if attempt.error:
        say(f"[{attempt.number}] It did not finish: {attempt.error}")
    last_line = attempt.check_output.strip().rpartition("\n")[2]
    cause = f": {one_line(last_line, 160)}" if last_line and not attempt.passed else ""
    say(f"[{attempt.number}] Check {_verdict(attempt)}{cause}")


def _verdict(attempt: Attempt) -> str:
    if attempt.check_exit_code is None:
        return "unfinished"
    return "passed" if attempt.passed else f"failed ({attempt.check_exit_code})"


def _report(attempts: list[Attempt]) -> str:
    rows = [("Attempt", "Model", "Check", "Size", "Tokens", "Cost", "Worktree", "")]
    for each in attempts:
        size = f"{counted(each.files, 'file')}, +{each.added} −{each.removed}"
        remarks = ("applied" if each.chosen else "", "cut short" if each.error else "")
        row = (
            str(each.number),
            each.model,
            _verdict(each),
            size if each.files else "no change",
            amount(each.usage.input + each.usage.output),
            dollars(each.cost) or "unknown",
            each.worktree,
            ", ".join(filter(None, remarks)),
        )
        rows.append(row)
    answers = [each.text.strip() for each in attempts if each.chosen and each.text.strip()]
    return "\n\n".join([*answers, columns(rows)])


def _where(attempts: list[Attempt]) -> str:
    names = " ".join(each.worktree for each in attempts)
    return (
        'To see an attempt: wirecode -p "/diff worktree NAME", or wirecode -c --worktree NAME\n'
        f"To remove them: wirecode worktree remove --force {names}"
    )
