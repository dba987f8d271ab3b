"""What stays around the input: the current wait, the checklist, the queue and the footer."""

from collections.abc import Sequence

from wirecode.core.figures import amount, dollars, dotted, span
from wirecode.core.items import Check
from wirecode.core.text import counted
from wirecode.rpc.views import SessionStatus
from wirecode.tui import style
from wirecode.tui.style import cells, dim, label
from wirecode.tui.theme import Role

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
MOST_CHECKS = 5
MOST_QUEUED = 4
CROWDED = 0.7  # the share of the window from which it is shown as a warning
_CHECKS = {"done": ("✓", dim), "in_progress": ("◐", style.accent), "pending": ("○", str)}
_MODES = {"manual": dim, "edits": style.green, "yolo": style.yellow, "auto": style.red}


def spinner(wait: str, now: int, *, began: int = 0, hint: str | None = None) -> list[str]:
    elapsed = span((now - began) / 1000) if began else None
    facts = dotted(elapsed, hint)
    glyph = SPINNER[now // 100 % len(SPINNER)]
    return ["", style.cyan(f"{glyph} {label(wait)}") + (dim(f" · {facts}") if facts else "")]


def checklist(entries: Sequence[Check], in_full: bool) -> list[str]:
    done = [entry.status == "done" for entry in entries]
    if all(done):
        return []
    first = max(0, min(done.index(False) - 1, len(entries) - MOST_CHECKS))
    shown = entries if in_full else entries[first : first + MOST_CHECKS]
    rows = [""]
    for entry in shown:
        mark, paint = _CHECKS[entry.status]
        rows.append(paint(f"  {mark} {label(entry.title)}"))
    if len(shown) < len(entries):
        rows.append(dim(f"  … {sum(done)} of {len(entries)} done · Ctrl-T shows all"))
    return rows


def queue(status: SessionStatus) -> list[str]:
    if not status.queue:
        return []
    rows = [""]
    for item in status.queue[-MOST_QUEUED:]:
        kind = "steering" if item.steers else "held" if status.held else "queued"
        rows.append(f"  {style.yellow(f'↳ {kind}')} {label(item.text)}")
    more = f"{len(status.queue)} in all" if len(status.queue) > MOST_QUEUED else None
    action = "Enter runs the queue" if status.held else "Ctrl-S steers now"
    return [*rows, dim("    " + dotted(more, "↑ edits", action))]


def footer(status: SessionStatus, place: str, width: int) -> list[str]:
    """One row where it fits, or else two."""
    left = "  " + dim(" · ").join(
        filter(None, [*_settings(status), style.under(Role.FUNCTION, label(place))])
    )
    share = status.tokens / max(1, status.window)
    used = f"context {share:.0%} ({amount(status.tokens)}/{amount(status.window)})"
    right = (style.yellow if share > CROWDED else dim)(dotted(used, dollars(status.cost)))
    gap = width - 1 - cells(left) - cells(right)
    return [left + " " * gap + right] if gap > 1 else [left, f"  {right}"]


def _settings(status: SessionStatus) -> list[str]:
    parts = [_MODES[status.mode](status.mode)]
    if status.sandbox:
        parts.append(style.green("sandbox"))
    for badge in status.badges:
        if badge == "plan":  # it overrides the mode, so it comes first
            parts.insert(0, style.accent(badge))
        else:
            parts.append(style.magenta(label(badge)))
    if running := sum(task.status == "running" for task in status.tasks):
        parts.append(style.cyan(counted(running, "task")))
    return [*parts, label(f"{status.model} {status.effort}")]
