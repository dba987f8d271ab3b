"""Schedules: prompts that run at set times, with nobody attached.

Only this module loads until one is used.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from wirecode.core.logic import Logic
from wirecode.core.records import Extension, Record
from wirecode.core.state import State
from wirecode.engine.feature import AppPorts, Feature, Handler, Runtime, SessionPorts, ToolEntry

if TYPE_CHECKING:
    from wirecode.engine.unattended import Unattended


class _EverScheduled(Logic[bool]):
    """The schedules themselves are files, since they fire while their session is closed."""

    name = "schedules"
    initial = False
    follows = (Extension,)

    def apply(self, own: bool, record: Record, state: State) -> bool:
        return own or (isinstance(record, Extension) and record.name == "schedules.added")


EVER_SCHEDULED = _EverScheduled()


def _runtime(session: SessionPorts) -> Runtime:
    from wirecode.features.schedules.runtime import Scheduling

    return Scheduling(session)


def _app_methods(app: AppPorts) -> Mapping[str, Handler]:
    from wirecode.features.schedules.manage import Schedules

    return Schedules(app).methods()


def _serve(unattended: "Unattended", env: Mapping[str, str]) -> None:
    from wirecode.features.schedules.timer import ScheduleTimer

    timer = unattended.own(ScheduleTimer)
    timer.own_env = env
    timer.look_at(0)


def _tool(name: str, module: str, headline: str | None) -> ToolEntry:
    return ToolEntry(
        name=name, module=f"{__name__}.{module}", headline=headline, main_only=True, rare=True
    )


FEATURE = Feature(
    logic=EVER_SCHEDULED,
    tools=(
        _tool("CronCreate", "cron_create", "prompt"),
        _tool("CronList", "cron_list", None),
        _tool("CronDelete", "cron_delete", "id"),
    ),
    runtime=_runtime,
    idle=lambda session: not EVER_SCHEDULED.of(session.main),
    app_methods=_app_methods,
    serve=_serve,
)
