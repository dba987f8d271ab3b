"""Hooks' results in the log, and what hooks must be told of a record that does not say it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.items import AnyItem, Notice
from wirecode.core.logic import Logic
from wirecode.core.origins import OURS
from wirecode.core.state import State
from wirecode.core.text import one_line

ORIGIN = "hook"


class HookResult(r.Record, tag="hook.result"):
    event: str
    command: str
    verdict: Literal["allow", "block", "failed"]
    message: str = ""


class Background(Struct, frozen=True):
    answered: r.ApprovalAsked | None = None  # the approval that was last answered
    ended: str = ""  # the description of the task that last ended
    trigger: str = "auto"  # of the latest compaction
    announced: bool = True  # PreCompact has run for it


class Hooks(Logic[Background]):
    name = "hooks"
    initial = Background()
    records = (HookResult,)
    follows = (HookResult, r.ApprovalAnswered, r.TaskEnded, r.CompactionBegin)
    origins = {ORIGIN: OURS}

    def apply(self, own: Background, record: r.Record, state: State) -> Background:
        match record:
            case r.ApprovalAnswered(id) if isinstance(asked := state.asks.get(id), r.ApprovalAsked):
                return replace(own, answered=asked)
            case r.TaskEnded(id) if id in state.ledger.work:
                return replace(own, ended=state.ledger.work[id].description)
            case r.CompactionBegin(trigger):
                trigger = "manual" if trigger == "manual" else "auto"
                return replace(own, trigger=trigger, announced=False)
            case HookResult("PreCompact"):
                return replace(own, announced=True)
        return own

    def items(self, state: State, record: r.Record) -> Sequence[AnyItem]:
        match record:
            case HookResult(event, command, "failed", message):
                text = f"The {event} hook `{one_line(command, 60)}` failed: {message}"
                return [Notice("warning", text)]
            case HookResult("UserPromptSubmit" as event, message=message) if message:
                return [Notice("message", message, title=f"{event} hook")]
        return ()


HOOKS = Hooks()
