"""What the page keeps of a whole session: a row for each record, and the timeline's spans."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, structs, to_builtins

from wirecode.core import items as i
from wirecode.core import records as r
from wirecode.core.projection import as_prompt
from wirecode.core.state import Retrying, State, Thinking
from wirecode.core.text import one_line, to_json

COMMANDS = ""  # the lane of commands that run outside any turn
_STAMP = ("type", "seq", "time", "agent")


class Row(Struct, omit_defaults=True, kw_only=True):
    seq: int
    time: int
    agent: str
    type: str
    text: str
    failed: bool = False
    usage: dict[str, int] | None = None
    cost: float | None = None


class Span(Struct, omit_defaults=True, kw_only=True):
    """Something that went on from one row to another."""

    id: int
    agent: str
    kind: str
    label: str
    start: int
    end: int | None = None


class Activity(Struct, frozen=True):
    kind: str
    key: int | str  # tells it from others of its kind
    label: str


class Outline:
    """Row `n` is record `n`, and a span is open for as long as the state shows its activity."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.spans: list[Span] = []
        self.diffs: list[int] = []  # rows
        self._open: defaultdict[str, dict[Activity, Span]] = defaultdict(dict)  # by lane
        self._labels: dict[tuple[str, int | str], str] = {}  # by agent, and turn or running call
        self._steps = Counter[str]()  # by agent, counted as `wirecode session request` does

    def add(self, record: r.Record, changed: list[i.AnyItem], state: State) -> None:
        """`changed` are the record's items, and `state` is its agent's with the record applied."""
        row = _row(record, changed)
        if isinstance(record, r.StepBegin):
            self._steps[record.agent] += 1
            row.text = f"step {self._steps[record.agent]}"
        for item in changed:
            self._note(item, record)
        self._trace(record.agent, self._underway(record.agent, state))
        if record.agent == r.MAIN and (state.ledger.open_work or self._open[COMMANDS]):
            self._trace(COMMANDS, _commands(state))
        self.rows.append(row)

    def _note(self, item: i.AnyItem, record: r.Record) -> None:
        match item:
            case i.Prompt(text) if isinstance(record, r.TurnStarted):
                self._labels[item.agent, item.turn] = one_line(text, 140)
            case i.Call(state="running"):
                self._labels[item.agent, item.call_id] = _label(item)
            case i.Call(state="done" | "failed", display=display):
                self._labels.pop((item.agent, item.call_id), None)
                if display and display.kind == "diff":
                    self.diffs.append(len(self.rows))

    def _underway(self, agent: str, state: State) -> Iterator[Activity]:
        """Spans are read off the fold's state, so they end however the fold ends them."""
        if turn := state.turn:
            opening = self._labels.get((agent, turn.id)) or turn.origin
            yield Activity("turn", turn.seq, f"{turn.id} · {opening}")
            if turn.compaction:
                yield Activity("compaction", turn.compaction.begin.seq, "compaction")
            if isinstance(turn.step, Thinking):
                step = f"step {self._steps[agent]}"
                label = f"{step} · summary" if turn.compaction else step
                yield Activity("step", turn.step.seq, label)
            if isinstance(turn.step, Retrying):
                yield Activity("wait", turn.step.until, "waiting to retry")
        for id, call in state.calls.items():
            if call.phase == "running":
                yield Activity("tool", id, self._labels.get((agent, id), id))
        for id in state.asks:
            yield Activity("wait", id, "waiting for the user")

    def _trace(self, lane: str, activities: Iterable[Activity]) -> None:
        before = self._open[lane]
        self._open[lane] = {
            activity: before.pop(activity) if activity in before else self._begin(lane, activity)
            for activity in activities
        }
        for span in before.values():
            span.end = len(self.rows)

    def _begin(self, lane: str, activity: Activity) -> Span:
        span = Span(
            id=len(self.spans),
            agent=lane,
            kind=activity.kind,
            label=activity.label,
            start=len(self.rows),
        )
        self.spans.append(span)
        return span


def _commands(state: State) -> Iterator[Activity]:
    for work in state.ledger.open_work.values():
        if work.kind != "agent":
            prefix = "! " if work.kind == "shell" else ""
            yield Activity("task", work.id, one_line(prefix + work.description, 140))


def _row(record: r.Record, changed: list[i.AnyItem]) -> Row:
    row = Row(seq=record.seq, time=record.time, agent=record.agent, type=record.type, text="")
    if isinstance(record, r.LoopEvent):
        row.type = str(record.event.__struct_config__.tag)
    for item in changed:
        row.text = row.text or _gist(item)
        row.failed = row.failed or _failed(item)
        if isinstance(item, i.Spent):
            row.usage = structs.asdict(item.usage)
            row.cost = item.cost
    match record:
        case r.Extension(name, data):
            row.text = f"{name} {to_json(data).decode()}"
        case r.TurnPrompt() | r.TurnSteer() if not row.text:  # it has no item while it waits
            row.text = as_prompt(record).text
        case r.StepFailed(error):  # it has none that says why, unless it is tried again
            row.text = error.message
            row.failed = True
    row.text = one_line(row.text or _fields(record), 140)
    return row


def _gist(item: i.AnyItem) -> str:
    match item:
        case i.Prompt(text=text) | i.Aside(text=text) | i.Reply(text=text) | i.Notice(text=text):
            return text
        case i.Call(state="done" | "failed", display=display):
            return f"{_label(item)} → {(display and display.summary) or item.output}"
        case i.Call():
            return _label(item)
        case i.Shell(command=command, output=output):
            return f"! {command} → {output}" if output else f"! {command}"
        case i.Subagent():
            return f"{item.agent_id} · {item.description} · {item.state}"
        case i.Spent(usage=usage):
            return f"{usage.input:,} in, {usage.cache_read:,} cached, {usage.output:,} out"
        case i.Checklist(entries):
            return ", ".join(f"{entry.title} ({entry.status})" for entry in entries)
        case i.TurnEnd(error=r.Failure(message=message)):
            return message
    return ""


def _failed(item: i.AnyItem) -> bool:
    if isinstance(item, i.Call | i.Shell | i.Subagent):
        return item.state == "failed"
    return isinstance(item, i.TurnEnd) and item.error is not None


def _label(call: i.Call) -> str:
    return one_line(f"{call.name} {call.headline}", 80)


def _fields(record: r.Record) -> str:
    """For a record whose items say nothing: its own fields, as they are."""
    if isinstance(record, r.Unknown):
        fields = record.fields
    elif isinstance(record, r.LimitsUpdate):
        fields = to_builtins(record.limits)
    else:
        fields = {name: value for name, value in to_builtins(record).items() if _is_plain(value)}
    return "  ".join(
        f"{name}={one_line(value if isinstance(value, str) else to_json(value).decode(), 60)}"
        for name, value in fields.items()
        if name not in _STAMP
    )


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float)
