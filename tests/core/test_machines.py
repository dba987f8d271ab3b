"""The machines under random inputs, with cancels and crashes at any point."""

from random import Random

import pytest

from wirecode.core import agent, compaction, steps, undo
from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.fold import apply, replay
from wirecode.core.history import history
from wirecode.core.results import of_prompt
from wirecode.core.state import State
from wirecode.core.text import to_json
from wirecode.features import table
from wirecode.features.goals.logic import Goal, GoalUpdate
from wirecode.journal.reader import decode
from wirecode.llm.errors import ProviderError
from wirecode.llm.lessons import Omit
from wirecode.llm.messages import Message, Reply, Text, ToolCall, Usage
from wirecode.llm.model import Model

FEATURES = table.logic()
MOST_SUBAGENTS = 2

REFUSALS = [
    e.Refused(ProviderError("transient", "down")),
    e.Refused(ProviderError("transient", "busy", busy=True, retry_after=40)),
    e.Refused(ProviderError("transient", "nothing", empty=True)),
    e.Refused(ProviderError("overflow", "too long")),
    e.Refused(ProviderError("invalid", "no", too_long="perhaps")),
    e.Refused(ProviderError("invalid", "not that"), lesson=Omit("temperature")),
    e.Refused(ProviderError("auth", "who?")),
]


class Simulation:
    """A driver whose effects end when and how the test says."""

    def __init__(self, random):
        self.random = random
        self.state = State()
        self.log = []
        self.now = 1
        self.decision = e.Decision()
        self.sent = None
        limits = r.Limits(max_steps=6, max_tokens=random.choice([0, 0, 40]))
        self.commit([r.ConfigUpdate(Model("m", "openai", "m", "", 2500)), r.LimitsUpdate(limits)])
        self.commit([r.Fallbacks(random.choice([(), (Model("spare", "openai", "s", "", 2000),)]))])

    @property
    def effects(self):
        return [*self.decision.effects, *self.decision.interrupted]

    @property
    def inputs(self):
        spending = e.Spending(self.state.ledger.usage)
        return e.DecisionInputs(now=self.now, spending=spending, most_subagents=MOST_SUBAGENTS)

    def commit(self, records):
        for record in records:
            record.seq = len(self.log) + 1
            record.time = self.now
            self.log.append(to_json(record))
            apply(self.state, record, FEATURES)
            assert_valid(history(self.state)[0])
            running = [w for w in self.state.ledger.open_work.values() if w.phase == "running"]
            assert sum(work.kind == "agent" for work in running) <= MOST_SUBAGENTS
            assert self.state.turn or self.state.setup.model.alias == "m"
            if isinstance(record, r.StepBegin):
                self.check_request()

    def check_request(self):
        state = self.state
        assert not steps.spent_budget(state.ledger.limits, self.inputs.spending)
        messages, _, _ = compaction.request(state)
        assert_valid(messages)
        shortened = state.turn.compaction and state.turn.compaction.stage
        if self.sent and self.sent[0] == state.epoch and not shortened:
            assert messages[: len(self.sent[1])] == self.sent[1]
        self.sent = (state.epoch, history(state)[0])

    def send(self, trigger):
        self.commit(agent.decide(self.state, trigger, self.inputs, FEATURES))
        for _ in range(200):
            self.decision = agent.proceed(self.state, self.inputs, FEATURES)
            if not self.decision.records:
                waiting = self.effects or self.state.asks
                assert waiting or not agent.busy(self.state, FEATURES), "it is stuck"
                return
            self.commit(self.decision.records)
        raise AssertionError("the machines never came to rest")

    def crash(self):
        """Lose some of the last records too, as a kill in the middle of a write does."""
        del self.log[max(len(self.log) - self.random.randrange(3), 3) :]
        self.state = replay(map(decode, self.log), FEATURES)
        self.sent = None
        self.send(e.Recover(resume=self.random.random() < 0.7, through=len(self.log)))

    def rewind(self):
        self.send(e.Cancel("going back", hold=True, all_work=True))
        while agent.unfinished(self.state, FEATURES):
            self.step(calm=True)
        if points := undo.points(self.state, FEATURES):
            seq = self.random.choice(points).seq
            self.sent = None
            self.send(e.Append([r.Rewind(seq, turns=undo.turns_since(self.state, seq))]))

    def step(self, calm=False):
        random = self.random
        id = f"input-{len(self.log)}"
        weights = {"effect": 14 if self.effects else 0, "answer": 3 if self.state.asks else 0}
        if not calm:
            weights |= {"prompt": 2, "steer": 1, "compact": 1, "cancel": 1, "crash": 1}
            weights |= {"goal": 0.3, "rewind": 0.3, "spawn": 3, "ask": 1}
        running = [id for id, call in self.state.calls.items() if call.phase == "running"]
        match random.choices([*weights], [*weights.values()])[0]:
            case "effect":
                effect = random.choice(self.effects)
                self.send(e.Done(effect, self.outcome(effect)))
            case "answer":
                self.send(e.Answer(self.answer(random.choice([*self.state.asks.values()]))))
            case "prompt":
                self.send(e.Submit(r.TurnPrompt(id, (Text(id),))))
            case "steer":
                self.send(e.Submit(r.TurnSteer(id, (Text(id),))))
            case "compact":
                self.send(e.Submit(r.TurnPrompt(id, (Text(""),), "compact")))
            case "goal":
                self.send(e.Append([GoalUpdate(Goal(id, "go on", max_turns=3))]))
            case "spawn" if running:
                self.send(e.Append([self.work(running[0])]))
            case "ask" if running:
                self.send(e.Append([r.QuestionAsked(id, running[0], ())]))
            case "cancel":
                self.send(e.Cancel("test", hold=random.random() < 0.3))
            case "crash":
                self.crash()
            case "rewind":
                self.rewind()

    def work(self, call_id):
        id = f"work-{len(self.log)}"
        if self.random.random() < 0.3:
            return r.TaskStarted(id, "process", r.MAIN, "a command")
        background = self.random.random() < 0.5
        return r.AgentSpawned(id, r.MAIN, call_id, "coder", "a task", background)

    def answer(self, ask):
        if isinstance(ask, r.QuestionAsked):
            return r.QuestionAnswered(ask.id)
        return r.ApprovalAnswered(ask.id, self.random.choice(["approved", "rejected", "withdrawn"]))

    def outcome(self, effect):
        random = self.random
        if effect in self.decision.interrupted and random.random() < 0.7:
            return e.Interrupted(random.choice(["", "partial"]))
        if random.random() < 0.03:
            return r.Failure("INTERNAL", "it broke")
        match effect:
            case e.AskModel() if random.random() < 0.2:
                return random.choice(REFUSALS)
            case e.AskModel():
                ids = random.choices(["", "same", "a:b", "x"], k=random.choice([0, 0, 1, 3]))
                calls = [ToolCall(id, "Tool", "{}") for id in ids]
                message = Message("assistant", (Text(random.choice(["", "words"])), *calls))
                finish = random.choices(["completed", "truncated", "paused"], [5, 1, 1])[0]
                return e.Replied(Reply(message, finish), r.UsageRecord("m", Usage(0, 1)))
            case e.Admit(id, asked) if not asked and random.random() < 0.3:
                return r.ApprovalAsked(f"ask-{id}", id, "Tool", "", "")
            case e.Admit(id):
                return r.CallStarted(id)
            case e.Run(id):
                return e.Finished(r.CallResult(id, (Text("x" * random.choice([5, 3000])),)))
            case e.CheckInput():
                return e.Accepted()
            case e.WakeAt(time):
                self.now = time
            case e.StartWork(id):
                return r.WorkRunning(id)
            case e.AwaitWork(id):
                return r.WorkEnded(id, "completed")
            case e.ReportWork():
                return e.Reported("a report")
        return None


def assert_valid(messages):
    owed = []
    seen = set()
    for message in messages:
        if owed:
            assert (message.role, message.call_id) == ("tool", owed.pop(0))
        else:
            assert message.role != "tool"
            owed = [call.id for call in message.calls]
            assert len(set(owed) - seen) == len(owed)
            seen.update(owed)
    assert not owed
    assert not messages or messages[0].role == "user"


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in (0, 50, 100)], ids=str)
def test_any_run_gives_one_result_per_call_and_loses_no_input(seeds):
    for seed in seeds:
        print("seed", seed)
        run = Simulation(Random(seed))
        for _ in range(120):
            run.step()
        run.send(e.Append([r.LimitsUpdate(r.Limits(max_steps=6))]))
        while run.state.inbox or agent.unfinished(run.state, FEATURES):
            if run.state.held:
                run.send(e.Append([r.QueueHold(False)]))
            else:
                run.step(calm=True)
        check_whole_log(run)


def check_whole_log(run):
    records = [decode(line) for line in run.log]
    ledger = run.state.ledger
    assert replay(records, FEATURES) == run.state
    events = [record.event for record in records if isinstance(record, r.LoopEvent)]
    started = [event.id for event in events if isinstance(event, r.CallStarted)]
    results = [event.id for event in events if isinstance(event, r.CallResult)]
    assert sorted(results) == sorted(ledger.call_ids)
    assert len(started) == len(set(started))
    asked = [
        x.id for x in records if isinstance(x, r.TurnPrompt | r.TurnSteer) and x.origin == "user"
    ]
    delivered = [x.id for x in records if isinstance(x, r.Deliver) and x.id.startswith("input")]
    assert sorted(delivered) == sorted(asked)
    assert all(of_prompt(run.state, FEATURES, id) for id in asked)
    turns = [x.turn for x in records if isinstance(x, r.TurnStarted | r.TurnEnded)]
    assert turns == [turn for turn in ledger.turns for _ in ("started", "ended")]
    assert all(work.phase == "done" for work in ledger.work.values())


@pytest.mark.parametrize("seed", range(12))
def test_a_log_without_any_one_line_still_gives_a_valid_history(seed):
    run = Simulation(Random(seed))
    for _ in range(60):
        run.step()
    records = [decode(line) for line in run.log]
    for missing in range(len(records)):
        state = replay(records[:missing] + records[missing + 1 :], FEATURES)
        assert_valid(history(state)[0])
