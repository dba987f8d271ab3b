"""The facts about a session that decide which tools can work, and what is refused."""

from msgspec import Struct

from wirecode.core.actions import Mode


class Circumstances(Struct, frozen=True, kw_only=True):
    """When these change, the agent's tools and situation are looked at again before its next step.

    The defaults rule no tool out.
    """

    approvals: bool = True  # somebody is there to approve calls
    questions: bool = True  # somebody is there to answer questions
    mode: Mode = "manual"
    plan: bool = True
    goal: bool = True
    compacted: bool = True
    offered: frozenset[str] = frozenset()  # the tools in the last request
