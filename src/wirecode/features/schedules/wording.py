"""A schedule as the model reads it, with the field names of Kimi Code's tools."""

from wirecode.core.text import clip, to_json
from wirecode.features.schedules import times
from wirecode.features.schedules.runs import is_stale
from wirecode.features.schedules.store import Schedule

SHOWN_PROMPT = 200


def summary(schedule: Schedule) -> list[str]:
    assert schedule.due is not None
    return [
        f"id: {schedule.id}",
        f"cron: {schedule.cron or 'none'}",
        f"humanSchedule: {times.in_words(schedule.cron) if schedule.cron else 'Once'}",
        f"recurring: {str(schedule.recurring).lower()}",
        f"nextFireAt: {times.local(schedule.due, times.zone_of(schedule.tz)).isoformat()}",
    ]


def details(schedule: Schedule, now: int) -> list[str]:
    return [
        *summary(schedule),
        f"prompt: {to_json(clip(schedule.prompt, SHOWN_PROMPT)).decode()}",
        f"ageDays: {(now - schedule.created) / times.DAY:.1f}",
        f"stale: {str(is_stale(schedule, now)).lower()}",
    ]
