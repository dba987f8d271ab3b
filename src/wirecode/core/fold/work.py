"""Folds the lives of subagents and commands. All of these records are in the main agent's log."""

from wirecode.core import records as r
from wirecode.core.state import State, Work

RECORDS = (
    r.AgentSpawned,
    r.TaskStarted,
    r.ShellStarted,
    r.WorkRunning,
    r.WorkEnded,
    r.AgentFinished,
    r.TaskEnded,
    r.ShellEnded,
)


def apply(state: State, record: r.Record) -> None:
    open_work = state.ledger.open_work
    match record:
        case r.AgentSpawned():
            _begin(state, new_subagent(state, record))
        case r.TaskStarted(kind="process") | r.ShellStarted():
            _begin(state, new_command(state, record))
        case r.WorkRunning(id, base) if work := open_work.get(id):
            work.phase = "running"
            work.base = work.base or base
            if work.spawned and work.spawned.part:  # it may have waited long for a place
                work.time = record.time
        case r.WorkEnded(id, status, reason) if work := open_work.get(id):
            _ended(work, status, reason, record.seq)
        case r.AgentFinished(id, status, reason) if work := open_work.get(id):
            _ended(work, status, reason, record.seq)
            work.report = record.report
            work.totals = record.totals
            if not work.background:
                _done(state, work)
        case r.TaskEnded(id, status, reason) if work := open_work.get(id):
            _ended(work, status, reason, record.seq)
            _done(state, work)
        case r.ShellEnded(id, output) if work := open_work.get(id):
            work.report = output
            _done(state, work)


def new_subagent(state: State, record: r.AgentSpawned) -> Work:
    earlier = state.ledger.work.get(record.id)
    parent = state.ledger.work.get(record.parent)
    return Work(
        id=record.id,
        kind="agent",
        phase="spawned",
        seq=record.seq,
        time=record.time,
        owner=record.parent,
        cause=_cause(state, record.parent) if record.call_id else 0,
        description=record.description,
        background=record.background,
        depth=parent.depth + 1 if parent else 1,
        spawned=record,
        base=record.base,
        totals=earlier.totals if earlier else None,
        earlier=earlier,
    )


def new_command(state: State, record: r.TaskStarted | r.ShellStarted) -> Work:
    work = Work(
        id=record.id,
        kind="shell",
        phase="running",
        seq=record.seq,
        time=record.time,
        owner=r.MAIN,
        cause=0,
        description=record.command if isinstance(record, r.ShellStarted) else record.description,
        output=record.output,
    )
    if isinstance(record, r.TaskStarted):
        work.kind = "process"
        work.owner = record.owner
        work.cause = _cause(state, record.owner)
    return work


def _cause(state: State, owner: str) -> int:
    parent = state.ledger.work.get(owner)
    return parent.cause if parent else state.ledger.last_turn


def _begin(state: State, work: Work) -> None:
    state.ledger.work[work.id] = work
    state.ledger.open_work[work.id] = work


def _ended(work: Work, status: r.Status, reason: str, seq: int) -> None:
    work.phase = "reporting"
    work.ended = work.ended or seq
    work.status = status
    work.reason = reason


def _done(state: State, work: Work) -> None:
    work.phase = "done"
    del state.ledger.open_work[work.id]
