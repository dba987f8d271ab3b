"""Hooks' results in the log, and what hooks must be told of a record that does not say it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.effects import DecisionInputs
from wirecode.core.items import AnyItem, Notice
from wirecode.core.logic import Logic, Records
from wirecode.core.origins import OURS
from wirecode.core.state import State, Turn
from wirecode.core.text import one_line

ORIGIN = "hook"


class HookResult(r.Record, tag="hook.result"):
    event: str
    command: str
    verdict: Literal["allow", "block", "failed"]
    message: str = ""
    style: str = "wirecode"
    notice: str = ""  # for the user
    stop: str | None = None  # why the turn must end


class Background(Struct, frozen=True):
    answered: r.ApprovalAsked | None = None  # the approval that was last answered
    trigger: str = "auto"  # of the latest compaction
    announced: bool = True  # PreCompact has run for it


class Hooks(Logic[Background]):
    name = "hooks"
    initial = Background()
    records = (HookResult,)
    follows = (HookResult, r.ApprovalAnswered, r.CompactionBegin)
    origins = {ORIGIN: OURS}

    def apply(self, own: Background, record: r.Record, state: State) -> Background:
        match record:
            case r.ApprovalAnswered(id) if isinstance(asked := state.asks.get(id), r.ApprovalAsked):
                return replace(own, answered=asked)
            case r.CompactionBegin(trigger):
                trigger = "manual" if trigger == "manual" else "auto"
                return replace(own, trigger=trigger, announced=False)
            case HookResult("PreCompact", style="wirecode"):
                return replace(own, announced=True)
        return own

    def items(self, state: State, record: r.Record) -> Sequence[AnyItem]:
        match record:
            case HookResult(event, command, "failed", message):
                text = f"The {event} hook `{one_line(command, 60)}` failed: {message}"
                return [Notice("warning", text)]
            case HookResult("UserPromptSubmit" as event, message=message, style="wirecode") if (
                message
            ):
                return [Notice("message", message, title=f"{event} hook")]
        return ()


class Stops(Logic[str | None]):
    """Why a hook wants the running turn to end before its next request, if one does."""

    name = "hooks.claude"
    initial = None
    follows = (HookResult, r.TurnEnded)

    def apply(self, own: str | None, record: r.Record, state: State) -> str | None:
        if not isinstance(record, HookResult):
            return None
        # At these the hook's wish is met at once: the prompt is dropped, or the turn is ending.
        if not state.turn or record.event in ("UserPromptSubmit", "Stop", "SubagentStop"):
            return own
        return own or record.stop

    def before_step(self, state: State, turn: Turn, inputs: DecisionInputs) -> Records:
        if reason := self.of(state):
            failure = r.Failure("HOOK_STOPPED", f"A hook stopped the turn: {reason}")
            return [r.TurnStopping("failed", failure)]
        return ()

    def items(self, state: State, record: r.Record) -> Sequence[AnyItem]:
        if not isinstance(record, HookResult):
            return ()
        texts = [record.notice, record.stop if record.event.endswith("Stop") else None]
        return [Notice("message", text, title=f"{record.event} hook") for text in texts if text]


HOOKS = Hooks()
STOPS = Stops()
