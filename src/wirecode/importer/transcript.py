"""One Kimi Code agent's log, retold in the records that our engine would have written."""

import json
import re
from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec import Struct, convert
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.history import UNKNOWN
from wirecode.features.goals.logic import Goal, GoalUpdate
from wirecode.features.plan.logic import PlanUpdate
from wirecode.features.todos.logic import Todo, TodosUpdate
from wirecode.importer.content import Parts, kept_prompts
from wirecode.llm.messages import Json, Message, Text, ToolCall, Usage, text_of
from wirecode.llm.model import Model

R = TypeVar("R", bound=r.Record)

KEPT = "The conversation was shortened. The user's prompts follow, then a summary of the rest."
CLEARED = "The user cleared the conversation before this point."
# Our origins, by Kimi Code's name or kind of origin. Any other is a reminder.
ORIGINS = {"subagent": "parent", "goal_continuation": "goal", "hook_result": "hook"}
ORIGINS |= dict.fromkeys(("task", "background_task", "cron_job", "cron_missed"), "task")


class KimiMessage(Struct, frozen=True):
    """A message of Kimi Code's history, in which its undo and compaction records count."""

    seq: int = 0  # 0 for one at which our history cannot begin, such as a result
    kind: Literal["", "prompt", "steer", "summary"] = ""
    parts: Parts = ()
    turn: r.TurnStarted | None = None  # the one that a prompt began


class Transcript:
    """Feed it records of the newest protocol. `seq` counts within this agent alone.

    After `end_turn`, every call in `records` has a result, and no step or turn is open.
    """

    def __init__(self, agent: str, parts: Callable[[str | list[Json]], Parts]) -> None:
        self.agent = agent
        self.records: list[r.Record] = []
        self.time = 0
        self.cwd = self.profile = ""
        self.delegated: dict[str, ToolCall] = {}  # by subagent, the call that started it
        self.status: r.Status = "cancelled"  # of the latest turn
        self._parts = parts
        self._history: list[KimiMessage] = []
        self._alias = ""
        self._goal: Goal | None = None
        self._summary: r.CompactionComplete | None = None
        self._turns = 0
        self._in_turn = False
        self._outcome: r.TurnEnded | None = None  # how the open turn ends if no step follows
        self._step: Json | None = None  # the `step.begin` of the open step
        self._request = 0
        self._reply: r.AppendMessage | None = None  # logged at its first part, and extended
        self._open_calls: dict[str, ToolCall] = {}  # by Kimi Code's id
        self._call_ids: set[str] = set()
        self._held: list[Json] = []  # messages that arrived during the open step
        self._owned: list[Parts] = []  # reminders that go with the next prompt

    def feed(self, record: Json) -> None:
        if self.time < (time := int(record.get("time") or record.get("created_at") or 0)) < 2**45:
            self.time = time  # never backwards, and never past any calendar
        match record:
            case {"type": "context.append_message"}:
                self._message(record["message"])
            case {"type": "context.append_loop_event"}:
                self._event(record["event"])
            case {"type": "context.apply_compaction"}:
                self._compact(record)
            case {"type": "context.undo"}:
                # A branch is always followed by this record, so `agent.switched` adds nothing.
                self._undo(int(record["count"]))
            case {"type": "context.clear"}:
                self.end_turn()
                self._log(r.CompactionComplete(CLEARED, len(self.records) + 1, 0, 0))
                self._history = []
                self._summary = None
            case {"type": "turn.steer"} if self._in_turn:
                # Early versions store a steer like a prompt, which ends the turn before it.
                self._outcome = self._outcome or r.TurnEnded(0, "completed")
            case {"type": "turn.ended", "reason": "completed" | "cancelled" | "failed" as status}:
                error = record.get("error") or {}
                failure = r.Failure(error.get("code", ""), error.get("message", ""))
                self._outcome = r.TurnEnded(0, status, failure if error else None)
            case _:
                self._book(record)

    def _book(self, record: Json) -> None:
        """Records that leave the history alone. Modes and approvals are not among them."""
        match record:
            case {"type": "config.update" | "profile.bind"}:
                self.cwd = record.get("environmentDisclosure", record).get("cwd") or self.cwd
                self.profile = record.get("profileName") or self.profile
                if (alias := record.get("modelAlias") or self._alias) != self._alias:
                    self._alias = alias
                    self._log(r.ConfigUpdate(Model(alias, "kimi", "", "", 0)))
            case {"type": "usage.record", "usage": usage}:
                keys = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")
                other, output, read, written = (int(usage.get(key) or 0) for key in keys)
                spent = Usage(other + read + written, output, read, written)
                self._log(r.UsageRecord(record.get("model") or self._alias, spent))
            case {"type": "tools.update_store", "key": "todo"}:
                self._log(TodosUpdate(convert(record["value"], tuple[Todo, ...])))
            case {"type": "plan_mode.enter" | "plan_mode.exit" | "plan_mode.cancel" as kind}:
                self._log(PlanUpdate(kind == "plan_mode.enter"))
            case {"type": "goal.create"}:
                self._goal = Goal(record["goalId"], record["objective"], "paused", "imported")
                self._log(GoalUpdate(self._goal))
            case {"type": "goal.update", "status": status} if self._goal:
                status = status if status in ("complete", "blocked") else "paused"
                reason = record.get("reason") or ""
                self._log(GoalUpdate(replace(self._goal, status=status, reason=reason)))
            case {"type": "goal.clear"}:
                self._log(GoalUpdate(None))
            case {"type": "subagent.spawned", "parentToolCallId": id} if id in self._open_calls:
                self.delegated.setdefault(record["subagentId"], self._open_calls[id])

    def _log(self, record: R) -> R:
        self.records.append(record)
        record.seq = len(self.records)
        record.time = self.time
        record.agent = self.agent
        return record

    # ---- Messages and turns

    def _message(self, message: Json) -> None:
        if message["role"] == "tool":
            self._result(message["toolCallId"], message | {"output": message["content"]})
        elif message["role"] == "assistant":
            self._event({"type": "step.begin"})
            self._extend(self._parts(message["content"]))
            for call in message.get("toolCalls") or ():
                self._call(call["id"], call["name"], call.get("arguments") or "{}")
            if not self._open_calls:
                self._event({"type": "step.end"})
        elif self._step:
            self._parts(message["content"])  # a damaged message fails at its own line
            self._held.append(message)
        else:
            self._input(message.get("origin") or {"kind": "user"}, self._parts(message["content"]))

    def _input(self, source: Json, parts: Parts) -> None:
        real = source["kind"] == "user" or source.get("trigger") == "user-slash"
        origin = "user" if real else ORIGINS.get(source.get("name", ""), "")
        origin = origin or ORIGINS.get(source["kind"], "reminder")
        steer = real and bool(source.get("inTurn"))
        idle = bool(self._outcome or not self._in_turn)
        begins = origin in ("user", "parent", "goal") or (origin == "task" and idle)
        id = f"imported-{len(self.records)}"
        turn = None
        if source.get("ownerPromptId"):
            self._owned.append(parts)
            return
        if steer:
            self._log(r.TurnSteer(id, parts))
        elif begins:
            owned = self._owned
            self._owned = []
            self.end_turn()
            self._log(r.TurnPrompt(id, parts, origin))
            turn = self._begin_turn(id)
            self._owned = owned
        self._release_owned()
        said = r.Deliver(id) if steer or begins else r.AppendMessage(Message("user", parts, origin))
        kind: Literal["", "prompt", "steer"] = "steer" if steer else "prompt" if real else ""
        self._history.append(KimiMessage(self._log(said).seq, kind, parts, turn))

    def _release_owned(self) -> None:
        owned = self._owned
        self._owned = []
        for parts in owned:
            self._input({"kind": "injection"}, parts)

    def _begin_turn(self, prompt: str) -> r.TurnStarted:
        self._turns = self._turns + 1
        self._in_turn = True
        self._outcome = None
        return self._log(r.TurnStarted(self._turns, prompt))

    def end_turn(self) -> None:
        self._close_step()
        if self._in_turn:
            end = self._outcome or r.TurnEnded(0, "cancelled", reason="interrupted")
            self.status = end.status
            self._in_turn = False
            last = self.records[-1].time  # rather than when the next prompt came
            self._log(replace(end, turn=self._turns)).time = last

    # ---- Steps

    def _event(self, event: Json) -> None:
        ours = self._step and event.get("stepUuid") == self._step.get("uuid")
        match event["type"]:
            case "step.begin":
                self._close_step()
                if not self._in_turn:
                    self._begin_turn("")
                self._step = event
                self._outcome = None
                self._request = self._log(r.StepBegin()).seq
            case "content.part" if ours:
                self._extend(self._parts([event["part"]]))
            case "tool.call" if ours:
                args = event.get("args") or {}
                arguments = json.dumps(args, ensure_ascii=False, separators=(",", ":"))
                self._call(event["toolCallId"], event["name"], arguments)
            case "tool.result":
                self._result(event["toolCallId"], event["result"])
            case "step.end" if event.get("finishReason") not in ("interrupted", "error"):
                if self._reply:
                    self._reply.finish = "tool_calls" if self._reply.message.calls else "completed"
                if event.get("finishReason") != "tool_use":
                    self._outcome = r.TurnEnded(0, "completed")
                self._close_step()

    def _extend(self, parts: Parts) -> None:
        if parts and not self._reply:
            self._reply = self._log(r.AppendMessage(Message("assistant", ())))
            self._history.append(KimiMessage(self._request))
        if self._reply:
            self._reply.message = Message("assistant", self._reply.message.content + parts)

    def _call(self, stored: str, name: str, arguments: str) -> None:
        # Some providers repeat ids, or use characters that another would refuse.
        portable = stored not in self._call_ids and re.fullmatch(r"[\w-]{1,40}", stored, re.ASCII)
        call = ToolCall(stored if portable else f"imported_{len(self.records)}", name, arguments)
        self._open_calls[stored] = call
        self._call_ids.add(call.id)
        self._extend((call,))
        self._log(r.LoopEvent(r.CallStarted(call.id)))

    def _result(self, stored: str, result: Json) -> None:
        parts = self._parts(output := result.get("output") or "")
        if note := result.get("note"):
            parts += (Text(f"\n{note}" if parts and isinstance(output, str) else note),)
        if call := self._open_calls.pop(stored, None):
            self._log(r.LoopEvent(r.CallResult(call.id, parts, bool(result.get("isError")))))
            self._history.append(KimiMessage())
            if child := call.name == "Agent" and re.search(r"(?m)^agent_id: (\S+)", text_of(parts)):
                self.delegated.setdefault(child[1], call)

    def _close_step(self) -> None:
        for stored in list(self._open_calls):
            self._result(stored, {"output": UNKNOWN, "isError": True})
        if self._step and not self._reply:
            self._log(r.StepFailed(r.Failure("NO_REPLY", "Kimi Code stored no reply.")))
        held = self._held
        self._held = []
        self._step = None
        self._reply = None
        for message in held:
            self._message(message)
        self._release_owned()

    # ---- Cutting the history

    def _compact(self, record: Json) -> None:
        summary = record.get("contextSummary") or record["summary"]
        text = summary if isinstance(summary, str) else text_of(self._parts(summary["content"]))
        sizes = int(record.get("tokensBefore") or 0), int(record.get("tokensAfter") or 0)
        self._close_step()
        here = self._log(r.CompactionBegin("auto" if not self._outcome else "manual")).seq
        if record.get("keptUserMessageCount") is None or record.get("legacyTail"):
            tail = self._history[record.get("compactedCount", record.get("count")) :]
            start = next((entry.seq for entry in tail if entry.seq), here)
            self._summary = self._log(r.CompactionComplete(text, start, *sizes))
            self._history = [KimiMessage(kind="summary"), *tail]
            return
        # Our own summary always comes first, so Kimi Code's order takes messages of its own.
        self._summary = self._log(r.CompactionComplete(KEPT, here, *sizes))
        prompts = [entry for entry in self._history if entry.kind in ("prompt", "steer")]
        if kept := kept_prompts(tuple(part for entry in prompts for part in entry.parts)):
            self._log(r.AppendMessage(Message("user", kept, "reminder")))
        seq = self._log(r.AppendMessage(Message("user", (Text(text),), "summary"))).seq
        # The last entry stands for the reminder to go on, which Kimi Code adds as it reads.
        self._history = [
            *(replace(e, seq=0) for e in prompts),
            KimiMessage(seq, "summary"),
            KimiMessage(),
        ]

    def _undo(self, count: int) -> None:
        self.end_turn()
        turns: list[r.TurnStarted] = []
        for index in reversed(range(len(self._history))):
            entry = self._history[index]
            if entry.kind == "summary" or count < 1:
                return
            turns += [entry.turn] if entry.turn else []
            count -= entry.kind == "prompt"
            if not count:
                to = turns[-1].seq
                self._history[index:] = []
                while self._history and self._history[-1].seq > to:  # the prompt's own reminders
                    self._history.pop()
                self._log(r.Rewind(to, turns=tuple(turn.turn for turn in reversed(turns))))
                if self._summary and self._summary.seq > to:  # the turn was in its kept tail
                    self._summary = self._log(replace(self._summary))
                return
