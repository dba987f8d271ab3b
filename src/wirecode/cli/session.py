"""`wirecode session`: read, check, copy and delete stored sessions. No model is needed."""

import argparse
import os
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec

from wirecode.cli.bisect import bisect
from wirecode.cli.flags import count
from wirecode.cli.rewind import redo, rewind
from wirecode.cli.terminal import confirm, say, show
from wirecode.core import items
from wirecode.core.errors import WirecodeError
from wirecode.core.patches import readable
from wirecode.core.records import MAIN
from wirecode.core.text import counted, one_line, to_json
from wirecode.core.views import ExportFormat
from wirecode.sdk.harness import Harness
from wirecode.sdk.listing import stored_sessions

Args = argparse.Namespace
Action = Callable[[Harness, Args], Awaitable[int | None]]
EXPORT_FORMATS: dict[str, ExportFormat] = {"html": "html", "htm": "html", "zip": "zip"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(cwd=".")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, function: Action, summary: str) -> Callable[..., object]:
        sub = actions.add_parser(name, help=summary, description=summary)
        sub.set_defaults(function=function)
        if name in ("list", "search"):
            where = sub.add_mutually_exclusive_group().add_argument
            where("--cwd", default=".", metavar="DIR", help="another folder's sessions")
            where("--all", action="store_true", help="every folder's sessions")
            sub.add_argument("--limit", type=count, metavar="N", help="at most N lines")
        elif name != "delete":
            sub.add_argument("id", nargs="?", default="", help="default: this folder's latest")
        if name in ("delete", "rewind", "redo"):
            sub.add_argument("-y", "--yes", action="store_true", help="do not ask first")
        if name in ("show", "request"):
            sub.add_argument("--agent", default=MAIN, metavar="ID", help="a subagent's")
        return sub.add_argument

    add = action("list", _list, "list sessions, the latest first")
    add("--json", action="store_true", help="print an array of objects")
    add("--archived", action="store_true", help=argparse.SUPPRESS)  # Kimi Code's; none is hidden
    action("show", _show, "print the conversation")
    add = action("diff", _diff, "print what the session changed in the files")
    add("--turns", type=count, default=0, metavar="N", help="only in the last N turns")
    add = action("bisect", bisect, "find the turn that made a command fail")
    add("--check", required=True, metavar="COMMAND", help="it runs in scratch copies")
    add("--check-timeout", type=count, default=600, metavar="SECONDS", help="default: 600")
    add = action("search", _search, "find text in sessions, in any letter case")
    add("text")
    add = action("export", _export, "write a session as one file")
    add("--format", choices=("markdown", "md", "html", "zip"), help="default: told from -o")
    add("-o", "--output", default="", metavar="FILE", help="default: stdout, or ID.zip")
    action("delete", _delete, "delete a session and its checkpoints")("id")
    action("verify", _verify, "check a session's logs")
    add = action("request", _request, "print a request's body, rebuilt from the log")
    add("--step", type=count, metavar="N", help="the Nth request (default: the last)")
    add = action("rewind", rewind, "undo turns: the conversation, the todos and the files")
    add("--turns", type=count, metavar="N", help="how many (default: 1)")
    add("--path", action="append", help="take back this file or folder alone; may be repeated")
    add("--list", action="store_true", help="list the files that rewinds deleted or overwrote")
    add("--bring-back", type=count, metavar="N", help="put back the files of that list's entry N")
    add("--only", choices=("files", "conversation"), help="leave the other as it is")
    action("redo", redo, "take back the last rewind")
    add = action("fork", _fork, "copy a session, and print the copy's id")
    add("--at", type=count, metavar="SEQ", help="up to this record (default: the last)")
    add("-m", "--model", default="", help="go on with another model")
    add("--worktree", action="store_true", help="work in a new git worktree with that turn's files")


async def run(args: Args) -> int:
    harness = Harness(cwd=args.cwd)
    if args.function is _list:  # which needs no engine
        await _list(harness, args)
        return 0
    async with harness:
        return await args.function(harness, args) or 0


def _emit(data: bytes) -> None:
    """Exact bytes for a program; for a terminal, text that it cannot take for commands."""
    if sys.stdout.isatty():
        show(data.decode().removesuffix("\n"))
    else:
        sys.stdout.buffer.write(data)


def _limit(args: Args) -> int | None:
    return None if args.limit is None else min(args.limit, sys.maxsize)


async def _list(harness: Harness, args: Args) -> None:
    found = stored_sessions(harness.home, None if args.all else harness.cwd, _limit(args))
    if args.json:
        fixed = {"archived": False, "metadata": {}}
        _emit(to_json([msgspec.to_builtins(info) | fixed for info in found]) + b"\n")
        return
    for info in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(info.updated_at / 1000))
        status = "unfinished" if info.pending else info.last_turn_reason or ""
        where = f"  ({info.work_dir})" if args.all else ""
        show(f"{info.id}  {when}  {status:<10}  {info.title}{where}")
    if not found and args.limit != 0:
        say("There are no sessions." if args.all else "No sessions here; --all lists the rest.")


async def _show(harness: Harness, args: Args) -> None:
    facts = await harness.describe_session(args.id)
    conversation = await harness.session_items(facts.id, agent=args.agent)
    tokens = f"{facts.usage.input + facts.usage.output:,} tokens"
    rows = {
        "session": facts.id,
        "title": facts.title,
        "source": facts.source,
        "folder": facts.ssh or facts.cwd,
        "model": facts.model,
        "spent": f"{tokens}, ${facts.cost:.4f}" if facts.cost else tokens,
        "subagents": ", ".join(facts.subagents),
    }
    show("\n".join(f"{name:<11}{value}" for name, value in rows.items() if value) + "\n")
    for item in conversation:
        if not item.undone and (text := _as_text(item)):
            show(text)


def _as_text(item: items.AnyItem) -> str | None:
    match item:
        case items.Prompt():
            return "> " + item.text.strip().replace("\n", "\n> ")
        case items.Reply():
            return item.text.strip()
        case items.Call():
            title = one_line(f"{item.name} {item.headline}", 120)
            return f"  • {title} (failed)" if item.state == "failed" else f"  • {title}"
        case items.TurnEnd(stopping=False):
            title = f"Turn {item.turn} {item.status}"
            if why := one_line(item.error.message if item.error else item.reason):
                title = f"{title}: {why}"
            return f"── {title} (seq {item.updated})\n"
    return None


async def _search(harness: Harness, args: Args) -> int:
    if not args.text.strip():
        raise WirecodeError("USAGE", "The text to search for is empty.")
    limit = _limit(args)
    # Even with no line to print, one hit decides the exit code.
    hits, warnings = await harness.search_sessions(
        args.text, everywhere=args.all, limit=1 if limit == 0 else limit
    )
    for warning in warnings:
        say(f"warning: {warning}")
    for hit in hits[:limit]:
        show(f"{hit.session}  seq {hit.seq}  {hit.label}: {hit.excerpt}")
    if not hits:
        say("Nothing matches.")
    return 0 if hits else 1


async def _diff(harness: Harness, args: Args) -> None:
    if diff := await harness.diff_session(args.id, turns=args.turns):
        _emit((readable(diff) if sys.stdout.isatty() else diff).encode())
    else:
        say("No change to a file is on record.")


async def _export(harness: Harness, args: Args) -> None:
    id = await harness.find_session(args.id)
    named = args.format or os.path.splitext(args.output)[1].lower().removeprefix(".")
    format = EXPORT_FORMATS.get(named, "markdown")
    data = await harness.export_session(id, format)
    path = args.output or (f"{id}.zip" if format == "zip" else "-")
    if path == "-":
        if format == "zip" and sys.stdout.isatty():
            raise WirecodeError("USAGE", "A zip cannot go to a terminal; name a file with -o.")
        _emit(data)
        return
    with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
        file.write(data)
    say(f"Wrote {path}.")


async def _verify(harness: Harness, args: Args) -> int:
    report = await harness.verify_session(args.id)
    for warning in report.warnings:
        say(f"warning: {warning}")
    if report.problems:
        show("\n".join(report.problems))
        return 1
    records = counted(report.records, "record")
    show(f"OK: {records}; {counted(report.requests, 'request')} rebuilt exactly.")
    return 0


async def _request(harness: Harness, args: Args) -> None:
    request = await harness.session_request(args.id, agent=args.agent, step=args.step)
    _emit(request.body + b"\n")
    if request.logged_digest is None:
        say("warning: no digest was logged for this step, so the body cannot be checked.")
    elif request.logged_digest != request.digest:
        say(
            f"warning: this differs from what was sent (digest {request.digest}, logged "
            f"{request.logged_digest}): this version encodes differently, or the log was changed."
        )


async def _delete(harness: Harness, args: Args) -> int:
    id = args.id and await harness.find_session(args.id)  # no id must not mean the latest
    # Naming the session is the consent; a terminal gets one more chance.
    if id and not args.yes and sys.stdin.isatty() and not confirm(f"Delete {id} for good?"):
        return 1
    if warning := await harness.delete_session(id):
        say(f"warning: {warning}")
    show(f"Deleted {id}.")
    return 0


async def _fork(harness: Harness, args: Args) -> None:
    id = await harness.fork_session(args.id, at=args.at, model=args.model, worktree=args.worktree)
    show(id)
    if args.worktree:
        cwd = (await harness.describe_session(id)).cwd
        say(f"Its files are in {cwd}, on the branch wirecode/{id}.")
    say(f"To go on there: wirecode -S {id}")
