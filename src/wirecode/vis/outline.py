"""What the page keeps of a whole session: a row for each record, and the timeline's spans."""

from collections import defaultdict
from typing import Any

from msgspec import Struct, to_builtins

from wirecode.core import items as i
from wirecode.core import records as r
from wirecode.core.actions import ToolTraits, headline
from wirecode.core.projection import as_prompt
from wirecode.core.state import Retrying, State, Thinking
from wirecode.core.text import one_line, to_json
from wirecode.sdk.recording import UNPROJECTED, gist_of

COMMANDS = ""  # the lane of commands that run outside any turn
LONGEST_TEXT = 140
_STAMP = ("type", "seq", "time", "agent")
_MERE_NOTES = frozenset({r.FileSeen, r.UsageRecord})  # nothing begins or ends with them
_TAGS: dict[type, str] = {
    kind: str(kind.__struct_config__.tag) for kind in (*UNPROJECTED, r.CallStarted, r.CallResult)
}

Activity = tuple[str, int | str]  # a kind of span, and what tells it from others of that kind


class Row(Struct, omit_defaults=True):
    seq: int
    time: int
    agent: str
    type: str
    text: str
    failed: bool = False
    part_of: int = 0  # the `seq` of the turn or assignment with which it would be rewound
    usage: Struct | None = None
    cost: float | None = None


class Span(Struct, omit_defaults=True):
    """Something that went on from one row to another."""

    id: int
    agent: str
    kind: str
    label: str
    start: int
    end: int | None = None


class _Agent(Struct):
    """What the outline remembers of one lane."""

    steps: int = 0  # counted as `wirecode session request` does
    turn: int = 0  # the `seq` of the running one
    assignment: int = 0  # the `seq` of a subagent's latest
    opening: str = ""  # the running turn's prompt
    calls: dict[str, str] = {}  # the labels of the last reply's, by id
    activities: list[Activity] = []
    open: dict[Activity, Span] = {}


class Outline:
    """Row `n` is record `n`, and a span is open for as long as the state shows its activity."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.spans: list[Span] = []
        self.diffs: list[int] = []  # rows
        self._agents = defaultdict[str, _Agent](_Agent)

    def add(self, record: r.Record, changed: list[i.AnyItem], state: State) -> None:
        """`changed` are the record's items, and `state` is its agent's with the record applied."""
        agent = self._agents[record.agent]
        kind = type(record)
        turn = state.turn.seq if state.turn else 0
        row = Row(record.seq, record.time, record.agent, _TAGS.get(kind) or record.type, "")
        row.part_of = turn or agent.turn or agent.assignment
        agent.turn = turn
        if kind in UNPROJECTED:
            self._describe_step(row, record, agent, state)
        else:
            self._describe(row, record, changed, agent)
            works = state.ledger.open_work.values()
            if record.agent == r.MAIN:
                self._trace(COMMANDS, [("task", w.id) for w in works if w.kind != "agent"], state)
        if kind not in _MERE_NOTES:
            self._trace(record.agent, _underway(state), state)
        self.rows.append(row)

    def _describe_step(self, row: Row, record: r.Record, agent: _Agent, state: State) -> None:
        # This runs for nearly every record, and a `match` with captures is several times slower.
        if type(record) is r.LoopEvent:
            event = record.event
            row.type = _TAGS[type(event)]
            row.text = agent.calls.get(event.id, event.id)
            if type(event) is r.CallResult:
                row.text += f" → {one_line(gist_of(event), 80)}"
                row.failed = event.is_error
                if event.display and event.display.kind == "diff":
                    self.diffs.append(len(self.rows))
        elif type(record) is r.StepBegin:
            agent.steps += 1
            row.text = f"step {agent.steps}"
        elif type(record) is r.UsageRecord:
            row.usage = usage = record.usage
            row.cost = record.cost
            row.text = f"{usage.input:,} in, {usage.cache_read:,} cached, {usage.output:,} out"
        elif type(record) is r.AppendMessage:
            if record.message.role == "assistant":
                agent.calls = _labels(record, state)
            text = record.message.text or ", ".join(agent.calls.values())
            row.text = one_line(text, LONGEST_TEXT)
        elif type(record) is r.FileSeen:
            row.text = record.path

    def _describe(
        self, row: Row, record: r.Record, changed: list[i.AnyItem], agent: _Agent
    ) -> None:
        for item in changed:
            row.text = row.text or _gist(item)
            row.failed = row.failed or _failed(item)
            if isinstance(item, i.Subagent):  # it can outlast the turn that began it
                self._agents[item.agent_id].assignment = item.seq
                row.part_of = item.seq if item.agent == r.MAIN else row.part_of
        match record:
            case r.Extension(name, data):
                row.text = f"{name} {to_json(data).decode()}"
            case r.TurnPrompt() | r.TurnSteer() if not row.text:  # it has no item while it waits
                row.text = as_prompt(record).text
            case r.TurnStarted():
                agent.opening = one_line(row.text, LONGEST_TEXT)
            case r.StepFailed(error):  # it has none that says why, unless it is tried again
                row.text = error.message
                row.failed = True
        row.text = one_line(row.text or _fields(record), LONGEST_TEXT)

    def _trace(self, lane: str, activities: list[Activity], state: State) -> None:
        agent = self._agents[lane]
        if activities == agent.activities:
            return
        for activity in agent.activities:
            if activity not in activities:
                agent.open.pop(activity).end = len(self.rows)
        for activity in activities:
            if activity not in agent.open:
                label = _name(activity, agent, state)
                span = Span(len(self.spans), lane, activity[0], label, len(self.rows))
                agent.open[activity] = span
                self.spans.append(span)
        agent.activities = activities


def _underway(state: State) -> list[Activity]:
    """Spans are read off the fold's state, so they end however the fold ends them."""
    found: list[Activity] = []
    if turn := state.turn:
        found.append(("turn", turn.seq))
        if turn.compaction:
            found.append(("compaction", turn.compaction.begin.seq))
        if isinstance(turn.step, Thinking):
            found.append(("step", turn.step.seq))
        elif isinstance(turn.step, Retrying):
            found.append(("wait", turn.step.until))
    for id, call in state.calls.items():
        if call.phase == "running":
            found.append(("tool", id))
    for id in state.asks:
        found.append(("wait", id))
    return found


def _name(activity: Activity, agent: _Agent, state: State) -> str:
    kind, key = activity
    turn = state.turn
    match kind:
        case "tool":
            return agent.calls.get(str(key), str(key))
        case "step":
            step = f"step {agent.steps}"
            return f"{step} · summary" if turn and turn.compaction else step
        case "turn" if turn:
            return f"{turn.id} · {agent.opening or turn.origin}"
        case "wait":
            return "waiting for the user" if key in state.asks else "waiting to retry"
        case "task":
            work = state.ledger.open_work[str(key)]
            prefix = "! " if work.kind == "shell" else ""
            return one_line(prefix + work.description, LONGEST_TEXT)
    return kind


def _gist(item: i.AnyItem) -> str:
    match item:
        case i.Prompt(text=text) | i.Aside(text=text) | i.Reply(text=text) | i.Notice(text=text):
            return text
        case i.Call():
            return f"{item.name} {item.headline}"
        case i.Shell(command=command, output=output):
            return f"! {command} → {output}" if output else f"! {command}"
        case i.Subagent():
            return f"{item.agent_id} · {item.description} · {item.state}"
        case i.Checklist(entries):
            return ", ".join(f"{entry.title} ({entry.status})" for entry in entries)
        case i.TurnEnd(error=r.Failure(message=message)):
            return message
    return ""


def _failed(item: i.AnyItem) -> bool:
    if isinstance(item, i.Shell | i.Subagent):
        return item.state == "failed"
    return isinstance(item, i.TurnEnd) and item.error is not None


def _labels(reply: r.AppendMessage, state: State) -> dict[str, str]:
    labels = {}
    for call in reply.message.calls:
        traits = state.setup.traits.get(call.name) or ToolTraits()
        labels[call.id] = one_line(f"{call.name} {headline(call, traits)}", 80)
    return labels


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
