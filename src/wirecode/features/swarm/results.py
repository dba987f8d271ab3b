"""What the parent reads when its swarm has ended. The form is Kimi Code's."""

from collections import Counter
from collections.abc import Sequence
from html import escape

from msgspec import Struct

from wirecode.core.actions import Display
from wirecode.core.text import clip, one_line
from wirecode.features.swarm.merging import Merge
from wirecode.tools.base import Context, Output
from wirecode.tools.ports import MemberReport

ROOM = 40_000  # characters for all answers, unless the window is small
SHORTEST_ANSWER = 80
OUTCOMES = {"completed": "completed", "failed": "failed", "cancelled": "aborted"}
RESUME = (
    "To continue those that are unfinished, call AgentSwarm with resume_agent_ids, "
    "which maps each agent_id to a prompt."
)
CONFLICTS = (
    'The work of each subagent with merge="conflict" or "unmerged" is not in the workspace. '
    "Make its changes there yourself, or give its item to a new subagent."
)


class MemberResult(Struct, frozen=True):
    report: MemberReport
    merge: Merge | None

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.report.status]

    @property
    def is_stuck(self) -> bool:
        """It has completed, and yet the workspace lacks its work."""
        return self.outcome == "completed" and bool(self.merge and self.merge.left_in)


async def output(children: Sequence[MemberResult], *, resumed: int, context: Context) -> Output:
    """Long answers are cut to equal shares, so that no child drops out of the result."""
    text = _result(children, resumed, longest=None)
    if len(text) > (room := context.room(ROOM)):
        path = f"{context.spool}/{context.call_id}-swarm.txt"
        await context.local.write(path, context.redact(text).encode())
        free = room - len(_result(children, resumed, longest=0))
        text = _result(children, resumed, longest=max(free // len(children), SHORTEST_ANSWER))
        text += f"\n[Long answers are cut. The whole result is in {path}]"
    lines = [_summary(children), *filter(None, map(_trouble, children))]
    return Output(text, Display("text", body="\n".join(lines)))


def _result(children: Sequence[MemberResult], resumed: int, longest: int | None) -> str:
    parts = [f"<summary>{_summary(children)}</summary>"]
    if any(child.outcome != "completed" for child in children):
        parts.append(f"<resume_hint>{RESUME}</resume_hint>")
    if any(child.is_stuck for child in children):
        parts.append(f"<merge_hint>{CONFLICTS}</merge_hint>")
    parts += [_element(child, at < resumed, longest) for at, child in enumerate(children)]
    return "\n".join(["<agent_swarm_result>", *parts, "</agent_swarm_result>"])


def _summary(children: Sequence[MemberResult]) -> str:
    found = Counter(child.outcome for child in children)
    counts = {outcome: found[outcome] for outcome in OUTCOMES.values()}
    counts["not merged"] = sum(child.is_stuck for child in children)
    return ", ".join(f"{name}: {count}" for name, count in counts.items() if count)


def _element(child: MemberResult, is_resumed: bool, longest: int | None) -> str:
    report = child.report
    is_unfinished = child.outcome != "completed"
    attributes = {
        "mode": "resume" if is_resumed else None,
        "agent_id": report.id,
        "item": one_line(report.assignment.item, 200),
        "state": ("started" if report.began else "not_started") if is_unfinished else None,
        "outcome": child.outcome,
        "stop_reason": report.reason if is_unfinished else None,
        "merge": child.merge.state if child.merge else None,
    }
    head = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value)
    answer = report.answer or report.reason
    if longest is not None:
        answer = clip(answer, longest) if longest else ""
    note = f"\n[{child.merge.text}]" if child.merge else ""
    return f"<subagent {head}>{answer}{note}</subagent>"


def _trouble(child: MemberResult) -> str | None:
    """For the user, who has seen each child end but not what became of its worktree."""
    if child.merge and child.merge.left_in:
        return f"{child.report.assignment.description}: {child.merge.text}"
    return None
