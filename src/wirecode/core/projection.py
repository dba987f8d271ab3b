"""The one reading of a log for people: which items a record adds or changes."""

from collections.abc import Iterator

from wirecode.core import items as i
from wirecode.core import records as r
from wirecode.core.actions import ToolTraits, headline
from wirecode.core.fold.calls import RECORDS as CALL_RECORDS
from wirecode.core.fold.steps import RECORDS as STEP_RECORDS
from wirecode.core.fold.work import RECORDS as WORK_RECORDS
from wirecode.core.fold.work import new_command, new_subagent
from wirecode.core.history import last_reply
from wirecode.core.logic import Features
from wirecode.core.state import Call, State, Thinking, Turn, Work
from wirecode.llm.lessons import in_words
from wirecode.llm.messages import UNFINISHED, Media, Message, Part, Text, Think, text_of

Items = Iterator[i.AnyItem]
_OUTSIDE_TURNS = (i.Subagent, i.Shell, i.Rewound)  # they outlast turns, or follow them
_PROGRESS = frozenset(
    {
        r.ConfigUpdate,
        r.LimitsUpdate,
        r.News,
        r.FileSeen,
        r.TurnPrompt,
        r.TurnStarted,
        r.Deliver,
        r.StepBegin,
        r.UsageRecord,
        r.TurnStopping,
        r.AgentSpawned,
        r.WorkRunning,
        r.WorkEnded,
        r.AgentFinished,
    }
)


def project(state: State, record: r.Record, features: Features) -> list[i.AnyItem]:
    """`state` is that of the record's agent, just before the record."""
    record = features.recognise(record)
    found = list(_of_kernel(state, record, features))
    for logic in features.followers.get(type(record), ()):
        found += logic.items(state, record)
    turn = record.turn if isinstance(record, r.TurnStarted) else _turn_id(state)
    for number, item in enumerate(found):
        item.id = item.id or f"{record.seq}.{number}"
        item.seq = item.seq or record.seq
        _stamp(item, record.agent, record.seq, record.time, turn)
    return found


def is_progress(record: r.Record) -> bool:
    """Whether its items say only how far work has got, and nothing of what came of that."""
    if type(record) is r.LoopEvent:
        return type(record.event) is r.CallStarted
    if record.agent != r.MAIN:  # what a subagent ends with is in the result of its call
        if type(record) is r.AppendMessage:
            return not record.message.calls
        if type(record) is r.TurnEnded:
            return True
    return type(record) in _PROGRESS


def _of_kernel(state: State, record: r.Record, features: Features) -> Items:
    kind = type(record)
    if kind in CALL_RECORDS:
        return _of_calls(state, record)
    if kind in STEP_RECORDS:
        return _of_step(state, record)
    if kind in WORK_RECORDS:
        return _of_work(state, record)
    if kind in (r.Learned, r.WindowLearned, r.Takeover):
        return _of_model(state, record)
    return _of_input(state, record, features)


def unfinished(agent: str, state: State) -> list[i.AnyItem]:
    """The items that are still going to change, for a client that joins now."""
    found: list[i.AnyItem] = []
    if turn := state.turn:
        found.append(i.TurnStart(turn.origin, id=f"{turn.seq}.0", seq=turn.seq, time=turn.time))
        if turn.compaction:
            found.append(_compaction(turn, i.Compaction("running")))
        elif isinstance(turn.step, Thinking):
            found.append(_reply(turn, i.Reply("streaming")))
    found += [_call(agent, state, call) for call in state.calls.values() if not call.result]
    for work in state.ledger.open_work.values():
        if work.kind == "agent":
            found.append(_subagent(work))
        elif work.kind == "shell":
            found.append(_shell(work))
    for item in found:
        _stamp(item, agent, state.seq, item.time or state.time, _turn_id(state))
    return found


def _stamp(item: i.Item, agent: str, seq: int, time: int, turn: int) -> None:
    item.updated = seq
    item.time = time
    if not isinstance(item, _OUTSIDE_TURNS):
        item.agent = agent
        item.turn = item.turn or turn


def _turn_id(state: State) -> int:
    return state.turn.id if state.turn else 0


# ---- Input and turns


def _of_input(state: State, record: r.Record, features: Features) -> Items:
    turn = state.turn
    match record:
        case r.TurnStarted(prompt=id):
            opening = state.inbox.get(id)
            yield i.TurnStart(opening.origin if opening else "")
            if opening and features.origin(opening.origin).shown:
                yield as_prompt(opening)
        case r.Deliver(id) if item := state.inbox.get(id) or (turn and turn.opening):
            if item.origin == "shell":  # it was shown when the command ended
                return
            if not features.origin(item.origin).shown:
                yield i.Aside(text_of(item.input), item.origin)
            elif id in state.inbox:  # an opening prompt is shown when its turn starts
                yield as_prompt(item)
        case r.TurnStopping(status, error, reason) if turn:
            yield i.TurnEnd(status, error, reason, stopping=True, id=f"{turn.seq}.end")
        case r.TurnEnded(_, status, error, reason):
            id = f"{turn.seq}.end" if turn else ""
            answer = last_reply(state.branch)
            yield i.TurnEnd(status, error, reason, answer=answer, output=record.output, id=id)
        case r.Rewind(to, redo, turns) if turns:
            yield i.Rewound(turns, redo, files_only=to is None, agent=record.agent)


def as_prompt(item: r.Input) -> i.Prompt:
    attached = tuple(part.text for part in item.input[1:] if isinstance(part, Text))
    return i.Prompt(text_of(item.input[:1]), item.origin, attached, media=_media(item.input))


def _media(parts: tuple[Part, ...]) -> tuple[Media, ...]:
    return tuple(part for part in parts if isinstance(part, Media))


# ---- Requests and replies


def _of_step(state: State, record: r.Record) -> Items:
    turn = state.turn
    answering = turn is not None and turn.compaction is None
    match record:
        case r.StepBegin() if answering:
            yield i.Reply("streaming")
        case r.UsageRecord(model, usage, cost):
            yield i.Spent(model, usage, cost)
        case r.AppendMessage(Message("assistant") as message):
            yield _reply(turn, _whole_reply(message, record))
            for call in message.calls:
                yield _call(record.agent, state, Call(call, record.seq))
        case r.AppendMessage(Message(origin="user" | "") as message):  # as an import stores them
            yield i.Prompt(message.text, "user", media=_media(message.content))
        case r.AppendMessage(message):
            yield i.Aside(message.text, message.origin)
        case r.News(text=text) if text:
            yield i.Aside(text, "reminder")
        case r.StepFailed(error, attempt, max_attempts, delay_ms):
            if answering:
                yield _reply(turn, i.Reply("discarded"))
            if max_attempts:
                yield i.Retry(error, attempt, max_attempts=max_attempts, delay_ms=delay_ms)
        case r.DropReasoning():
            yield i.Notice("warning", "The server refused earlier reasoning, so that is left out.")
        case r.CompactionBegin():
            yield i.Compaction("running")
        case r.CompactionComplete(summary, _, before, after):
            done = i.Compaction("done", summary, tokens_before=before, tokens_after=after)
            yield _compaction(turn, done)
        case r.CompactionCancel():
            yield _compaction(turn, i.Compaction("cancelled"))


def _of_model(state: State, record: r.Record) -> Items:
    if state.setup.model is None:
        return
    name = f"The model {state.setup.model.alias}"
    match record:
        case r.Learned(lesson=lesson, inherited=False):
            yield i.Notice("warning", f"{name} {in_words(lesson)}.")
        case r.WindowLearned(tokens) if state.turn and tokens < state.window:
            text = f"{name} takes less than expected, so its window is now {tokens:,} tokens."
            yield i.Notice("warning", text)
        case r.Takeover(model, wanted=True):
            yield i.Notice("info", f"{model.alias} answers this turn, as the command asks.")
        case r.Takeover(model, reason):
            text = f"{name} is not available, so {model.alias} takes over for this turn. {reason}"
            yield i.Notice("warning", text)


def _whole_reply(message: Message, record: r.AppendMessage) -> i.Reply:
    calls = len(message.calls)
    return i.Reply(
        "done",
        text=message.text,
        thinking="".join(part.text for part in message.content if isinstance(part, Think)),
        media=_media(message.content),
        finish=record.finish,
        calls=calls,
        warning=UNFINISHED.get(record.finish or "") if calls else None,
    )


def _reply(turn: Turn | None, item: i.Reply) -> i.Reply:
    """`item` in the place of the reply that began with the request in flight."""
    if turn and isinstance(turn.step, Thinking):
        item.seq = turn.step.seq
        item.id = f"{item.seq}.0"
    return item


def _compaction(turn: Turn | None, item: i.Compaction) -> i.Compaction:
    if turn and turn.compaction:
        item.seq = turn.compaction.begin.seq
        item.id = f"{item.seq}.0"
    return item


# ---- Calls


def _of_calls(state: State, record: r.Record) -> Items:
    match record:
        case r.ApprovalAsked(call_id=id) if id in state.calls:
            item = _call(record.agent, state, state.calls[id])
            item.state = "asking"
            item.display = record.preview
            item.proposal = _proposal(record)
            yield item
        case r.ApprovalAnswered(id) if id in state.asks:
            item = _call(record.agent, state, state.calls[state.asks[id].call_id])
            item.state = "waiting"
            item.display = None
            yield item
        case r.LoopEvent(event) if (call := state.calls.get(event.id)) and not call.result:
            item = _call(record.agent, state, call)
            if isinstance(event, r.CallStarted):
                item.state = "running"
                item.began = record.time
            else:
                item.state = "failed" if event.is_error else "done"
                item.output = text_of(event.content)
                item.media = _media(event.content)
                item.display = event.display
            yield item


def _call(agent: str, state: State, call: Call) -> i.Call:
    written = call.call
    traits = state.setup.traits.get(written.name) or ToolTraits()
    item = i.Call(
        id=f"{agent}/{written.id}",
        seq=call.seq,
        call_id=written.id,
        name=written.name,
        tool_kind=traits.kind,
        headline=headline(written, traits),
        arguments=written.arguments,
        state="running" if call.phase == "running" else "waiting",
        began=call.began,
        proposal=_proposal(call.asked[-1]) if call.asked else None,
    )
    if call.phase == "awaiting approval":
        item.state = "asking"
        item.display = call.asked[-1].preview
    return item


def _proposal(asked: r.ApprovalAsked) -> str | None:
    return asked.preview.body if asked.preview and asked.preview.kind == "markdown" else None


# ---- Work


def _of_work(state: State, record: r.Record) -> Items:
    match record:
        case r.AgentSpawned():
            yield _subagent(new_subagent(state, record))
        case r.WorkRunning(id) if work := state.ledger.open_work.get(id):
            if work.spawned and work.spawned.part:
                item = _subagent(work)
                item.waiting = False
                item.began = record.time
                yield item
        case r.ShellStarted():
            yield _shell(new_command(state, record))
        case r.ShellEnded(id, output) if work := state.ledger.open_work.get(id):
            shell = _shell(work)
            shell.state = "done" if work.status == "completed" else "failed"
            shell.output = output
            yield shell
        case r.AgentFinished(id, status, reason) if work := state.ledger.open_work.get(id):
            item = _subagent(work)
            item.state = status
            item.waiting = False
            item.reason = reason
            item.report = record.report
            item.totals = record.totals
            yield item
        case r.TaskEnded(id, status, reason):
            work = state.ledger.work.get(id)
            text = f"Background task {id} {status}"
            yield i.Notice("info", f"{text}: {reason}" if reason else text, turn=_cause(work))


def _cause(work: Work | None) -> int:
    return work.cause if work else 0


def _subagent(work: Work) -> i.Subagent:
    assert work.spawned
    return i.Subagent(
        id=f"{work.seq}.0",
        agent=work.owner,
        seq=work.seq,
        turn=work.cause if work.owner == r.MAIN else 0,
        agent_id=work.id,
        call_id=work.spawned.call_id,
        profile=work.spawned.profile,
        description=work.description,
        background=work.background,
        state="running",
        began=work.time,
        part=work.spawned.part,
        waiting=work.spawned.part > 0 and work.phase == "spawned",
    )


def _shell(work: Work) -> i.Shell:
    return i.Shell(
        id=f"{work.seq}.0",
        seq=work.seq,
        call_id=work.id,
        command=work.description,
        state="running",
        began=work.time,
    )
