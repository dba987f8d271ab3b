"""The events that listeners get. `docs/reference/log-format.md` has the logged ones' fields.

A listener also gets records that are not named here. It should pass over them.
"""

from wirecode.core.events import AssistantDelta, Notice, ThinkingDelta, ToolProgress
from wirecode.core.records import (
    AgentFinished,
    AgentSpawned,
    AppendMessage,
    ApprovalAnswered,
    ApprovalAsked,
    CallResult,
    CallStarted,
    Event,
    LoopEvent,
    QuestionAnswered,
    QuestionAsked,
    TurnEnded,
    TurnPrompt,
    TurnStarted,
    TurnSteer,
    UsageRecord,
)
from wirecode.features.todos.logic import TodosUpdate

__all__ = [
    "AgentFinished",
    "AgentSpawned",
    "AppendMessage",
    "ApprovalAnswered",
    "ApprovalAsked",
    "AssistantDelta",
    "CallResult",
    "CallStarted",
    "Event",
    "LoopEvent",
    "Notice",
    "QuestionAnswered",
    "QuestionAsked",
    "ThinkingDelta",
    "TodosUpdate",
    "ToolProgress",
    "TurnEnded",
    "TurnPrompt",
    "TurnStarted",
    "TurnSteer",
    "UsageRecord",
]
