"""Which calls may run at the same time: those that no earlier unfinished call conflicts with."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.core.state import Call


class Claim(Struct, frozen=True):
    """What a call holds while it runs."""

    all: bool = True  # until a call is resolved, it may touch anything
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()


def claim(action: Action) -> Claim:
    return Claim(action.exclusive, _folded(action.reads), _folded(action.writes))


def may_start(
    id: str, calls: Mapping[str, Call], claims: Mapping[str, Claim], elsewhere: Iterable[Claim]
) -> bool:
    """Whether one of an agent's open `calls` may start, given the `claims` resolved so far.

    The order within an agent is that of its state, so it survives a crash. Other agents hold only
    the paths of calls that are running `elsewhere`: one that waits may be waiting for this agent.
    """
    own = claims[id]
    for earlier_id, earlier in calls.items():
        if earlier_id == id:
            break
        if earlier.phase != "done":
            other = claims.get(earlier_id) or _logged_claim(earlier)
            if own.all or other.all or share_paths(own, other):
                return False
    return not any(share_paths(own, other) for other in elsewhere)


def share_paths(a: Claim, b: Claim) -> bool:
    """Whether one writes what the other reads or writes."""
    if not (a.writes or b.writes):
        return False
    return _overlap(a.writes, b.reads + b.writes) or _overlap(a.reads, b.writes)


def _logged_claim(call: Call) -> Claim:
    action = call.asked[-1].action if call.phase == "awaiting approval" else None
    return claim(action) if action else Claim()


def _folded(paths: tuple[str, ...]) -> tuple[str, ...]:
    # Some file systems ignore case. The last slash makes a prefix test compare whole names.
    return tuple(path.replace("\\", "/").casefold().rstrip("/") + "/" for path in paths)


def _overlap(left: tuple[str, ...], right: tuple[str, ...]) -> bool:
    return any(a.startswith(b) or b.startswith(a) for a in left for b in right)
