"""The work machine: spawned, running, reporting, done. It runs on the main agent's state.

Stopping work is logging its outcome: the effect that reports it ends whatever still runs.
"""

from collections import Counter

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.history import reminder
from wirecode.core.state import State, Work
from wirecode.llm.messages import Text

CRASHED = "interrupted by a crash"


def proceed(state: State, inputs: e.DecisionInputs, after: int = 0) -> e.Decision:
    """Of the work that began after the record numbered `after`."""
    open_work = [work for work in state.ledger.open_work.values() if work.seq > after]
    if records := [end for work in open_work if (end := _orphaned(state, work))]:
        return e.Decision(records)
    # Places are counted at each depth, or parents could take them all and starve their children.
    taken = Counter(w.depth for w in open_work if w.kind == "agent" and w.phase == "running")
    effects: list[e.Effect] = []
    for work in open_work:
        match work.phase:
            case "spawned" if taken[work.depth] < inputs.most_subagents:
                taken[work.depth] += 1
                effects.append(e.StartWork(work.id, work.seq))
            case "running":
                effects.append(e.AwaitWork(work.id, work.seq))
            case "reporting":
                effects.append(e.ReportWork(work.id, work.seq))
    return e.Decision(effects=effects)


def _orphaned(state: State, work: Work) -> r.WorkEnded | None:
    """Work ends with the subagent that owns it, or with the call that waits for it."""
    if work.phase == "reporting":
        return None
    if work.owner != r.MAIN:
        if not is_live(state, work.owner):
            return r.WorkEnded(work.id, "cancelled", "its agent finished")
    elif work.spawned and not (work.background or work.is_users):
        waiting = state.turn and not state.turn.stopping and work.spawned.call_id in state.calls
        if not waiting:
            return r.WorkEnded(work.id, "cancelled", "its parent was cancelled")
    return None


def is_live(state: State, id: str) -> bool:
    """Whether a piece of work has yet to reach its outcome."""
    work = state.ledger.open_work.get(id)
    return work is not None and work.phase != "reporting"


def done(state: State, effect: e.WorkEffect, outcome: e.Outcome) -> list[r.Record]:
    work = state.ledger.work[effect.id]
    match effect, outcome:
        case (e.StartWork(), r.WorkRunning() as record) | (e.AwaitWork(), r.WorkEnded() as record):
            return [record]
        case e.ReportWork(), e.Reported():
            return last_records(work, outcome)
        case e.ReportWork(), r.Failure(message=message):
            return last_records(work, e.Reported(message, work.totals), ("failed", message))
        case _, r.Failure(message=message):
            return [r.WorkEnded(work.id, "failed", message)]
        case _, e.Interrupted():
            return []  # only a full disk interrupts these, and each can simply be begun again
    raise AssertionError(f"{effect} cannot end with {outcome}")


def last_records(
    work: Work, reported: e.Reported, outcome: tuple[r.Status, str] | None = None
) -> list[r.Record]:
    """What makes a piece of work done."""
    status, reason = outcome or (work.status or "cancelled", work.reason)
    records: list[r.Record] = []
    if work.kind == "shell":
        return [r.ShellEnded(work.id, reported.report)]
    if work.kind == "agent":
        finished = r.AgentFinished(
            work.id, status, reason, report=reported.report, totals=reported.totals
        )
        records.append(finished)
    if work.background:
        records.append(r.TaskEnded(work.id, status, reason))
    return records


def notice(work: Work, report: str) -> r.TurnSteer:
    """What the owner of background work is told of its end. The id makes it arrive only once."""
    reason = work.reason or "its report follows"
    text = f"Background task {work.id} ({work.description}) {work.status}: {reason}"
    told = reminder(text).text
    if report:  # the model trusts a reminder, so what the task itself wrote stays outside it
        told += f"\n<task-output>\n{report}\n</task-output>"
    wakes = work.status != "cancelled"
    return r.TurnSteer(
        f"{work.id}/{work.seq}",
        (Text(told),),
        origin="task",
        wakes=wakes,
        cause=work.cause,
        awaited=wakes and work.kind == "agent" and work.owner == r.MAIN,
    )


def shell_note(work: Work, output: str) -> r.TurnSteer:
    """What the model is told of a command of the user's."""
    text = f"<user-shell>\n$ {work.description}\n{output}\n</user-shell>"
    return r.TurnSteer(work.id, (Text(text),), origin="shell", wakes=False)


def subagent_note(work: Work, report: str) -> r.TurnSteer:
    """What the model is told of a subagent that the user started."""
    assert work.spawned
    told = reminder(f"The user ran {work.spawned.profile}, and has seen its report.").text
    text = f"{told}\n<task-output>\n{report}\n</task-output>"
    return r.TurnSteer(f"{work.id}/{work.seq}", (Text(text),), origin="shell", wakes=False)


def stop(state: State, id: str, reason: str) -> list[r.Record]:
    return [r.WorkEnded(id, "cancelled", reason)] if is_live(state, id) else []


def cancel(state: State, trigger: e.Cancel) -> list[r.Record]:
    """The user's own work ends with any cancel, since nothing else interrupts it."""
    ending = (w for w in state.ledger.open_work.values() if trigger.all_work or w.is_users)
    return [record for work in ending for record in stop(state, work.id, trigger.reason)]


def recover(state: State, trigger: e.Recover) -> list[r.Record]:
    """A subagent can go on from its log, but a command died with its process."""
    records: list[r.Record] = []
    for work in state.ledger.open_work.values():
        if work.seq > trigger.through:
            continue
        if work.kind != "agent":
            records += stop(state, work.id, "it ended when Wirecode did")
        elif not trigger.resume:
            records += stop(state, work.id, CRASHED)
    return records


def keeps_busy(work: Work) -> bool:
    """A command may run for ever, as a server does, so only its report is waited for."""
    return work.kind == "agent" or work.phase == "reporting"


def known(state: State) -> dict[str, Work]:
    """Each subagent and background command as the conversation knows it, after any rewind."""
    kept = state.branch.turn_ids() | {0}
    found = {}
    for id, latest in state.ledger.work.items():
        work: Work | None = latest
        while work and work.cause not in kept:
            work = work.earlier
        if work:
            found[id] = work
    return found
