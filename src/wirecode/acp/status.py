"""A session's status as the protocol's modes, options, plan and usage."""

from typing import Any

from acp import schema as s

from wirecode.core.items import Check
from wirecode.rpc.views import SessionStatus

MODES = {
    "manual": "Ask before changing anything",
    "edits": "Edit the workspace freely, and ask before commands",
    "yolo": "Ask only for risky calls",
    "auto": "Never ask; deny rules still hold",
    "plan": "Stay read-only until a plan is approved",
}
DEFAULT_EFFORT = "default"
_CATEGORIES = {"effort": "thought_level"}


def mode_of(status: SessionStatus) -> str:
    return "plan" if status.plan else status.mode


def modes(status: SessionStatus) -> s.SessionModeState:
    available = [
        s.SessionMode(id=id, name=id.title(), description=description)
        for id, description in MODES.items()
    ]
    return s.SessionModeState(current_mode_id=mode_of(status), available_modes=available)


def options(status: SessionStatus, models: list[str], efforts: list[str]) -> list[Any]:
    effort = status.effort or DEFAULT_EFFORT
    levels = {level: level.title() for level in [*efforts, effort]}
    return [
        _select("mode", mode_of(status), {id: id.title() for id in MODES}),
        _select("model", status.model, {name: name for name in [*models, status.model]}),
        _select("effort", effort, levels),
    ]


def _select(id: str, current: str, names: dict[str, str]) -> s.SessionConfigOptionSelect:
    choices = [s.SessionConfigSelectOption(value=value, name=name) for value, name in names.items()]
    return s.SessionConfigOptionSelect(
        type="select",
        id=id,
        name=id.title(),
        category=_CATEGORIES.get(id, id),
        current_value=current,
        options=choices,
    )


def plan(status: SessionStatus) -> s.AgentPlanUpdate:
    return s.AgentPlanUpdate(entries=[_entry(check) for check in status.checklist])


def _entry(check: Check) -> s.PlanEntry:
    status: Any = "completed" if check.status == "done" else check.status
    return s.PlanEntry(content=check.title, priority="medium", status=status)


def usage(status: SessionStatus) -> s.UsageUpdate:
    cost = None if status.cost is None else s.Cost(amount=status.cost, currency="USD")
    return s.UsageUpdate(used=status.tokens, size=status.window, cost=cost)
