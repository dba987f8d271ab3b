"""/schedule: the schedules of this session and its folder."""

import re

from wirecode.core.errors import WirecodeError
from wirecode.core.figures import dotted
from wirecode.core.text import one_line
from wirecode.core.views import CommandResult
from wirecode.engine.feature import SessionPorts
from wirecode.features.schedules import making, manage
from wirecode.features.schedules.runs import Firing
from wirecode.features.schedules.store import Store
from wirecode.features.schedules.views import RunView, ScheduleView, view_of, view_of_run

USAGE = "/schedule add (--cron EXPR | --in DURATION | --at TIME) PROMPT, list, remove ID or run ID"
# A value is quoted, or one word, or for --cron its five bare fields.
_ADD = re.compile(
    r"""--(?P<flag>(?P<cron>cron)|in|at)(?:=|\s+)
    (?P<value>"[^"]*"|'[^']*'|(?(cron)(?:\S+\s+){4}\S+|\S+))
    (?:\s+(?P<prompt>.*))?""",
    re.DOTALL | re.VERBOSE,
)


async def run(session: SessionPorts, text: str) -> CommandResult:
    store = Store(session.workspace.home)
    word, rest = [*text.split(None, 1), "", ""][:2]
    match word.lower():
        case "" | "list" if not rest:
            return await _list(session, store)
        case "add" if written := _ADD.fullmatch(rest):
            return await _add(session, store, written)
        case "remove" if rest:
            return CommandResult(text=manage.remove(store, rest))
        case "run" if rest:
            return await _run_now(session, store, store.find(rest))
    raise WirecodeError("USAGE", f"Write {USAGE}.")


async def _list(session: SessionPorts, store: Store) -> CommandResult:
    found, warnings = manage.near(store, session.id, session.workspace.local_cwd)
    if not (found or warnings):
        return CommandResult(text=f"Nothing is scheduled here. Write {USAGE}.")
    is_stranded = any(each.due and each.session != session.id for each in found)
    if is_stranded and not await session.unattended().server_runs():
        warnings.append(manage.NO_SERVER)
    rows = [row for each in found for row in _rows(view_of(each, store))]
    return CommandResult(title="Schedules", rows=rows, text="\n".join(warnings))


def _rows(view: ScheduleView) -> list[tuple[str, str]]:
    timing = dotted(view.when, view.next and f"next {view.next}", view.state, view.note)
    last = [("", f"last run: {_outcome(run)}") for run in view.runs[:1]]
    return [(view.id, one_line(view.prompt)), ("", timing), *last]


def _outcome(run: RunView) -> str:
    return dotted(run.status, run.when, run.spent, run.remarks)


async def _add(session: SessionPorts, store: Store, written: re.Match[str]) -> CommandResult:
    value, prompt = _unquoted(written["value"]), written["prompt"] or ""
    if prompt.startswith("-"):
        why = "runs with this session's settings. For other flags, use `wirecode schedule add`"
        raise WirecodeError("USAGE", f"/schedule add takes one flag, and {why}.")
    whens = {
        "cron": making.When(cron=value),
        "in": making.When(after=value),
        "at": making.When(at=value),
    }
    schedule = making.draft_in(session, _unquoted(prompt), whens[written["flag"]])
    await making.add_in(session, schedule)
    view = view_of(schedule, store)
    said = f"Added schedule {view.id}, which runs in this session. {view.when}; next {view.next}."
    return CommandResult(text=f"{said} {view.note or ''}".strip())


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", text) else text


async def _run_now(session: SessionPorts, store: Store, id: str) -> CommandResult:
    schedule = store.read(id)
    firing = Firing(session.unattended(), id, session.workspace.env, is_lent=True, by_hand=True)
    ended = await firing.run()
    assert ended
    outcome = f"Schedule {id}: {_outcome(view_of_run(ended, schedule))}"
    is_shown = ended.session == session.id and ended.status == "completed"
    return CommandResult(text=outcome if is_shown else f"{outcome}\n{ended.text}")
