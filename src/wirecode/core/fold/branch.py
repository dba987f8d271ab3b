"""How the history grows."""

from typing import Any

from msgspec.structs import replace

from wirecode.core.history import message_tokens, result_or_unknown
from wirecode.core.state import Link, State
from wirecode.llm.messages import Message


def change(state: State, **changes: Any) -> None:
    state.branch = replace(state.branch, **changes)


def append(state: State, message: Message, seq: int) -> None:
    close_step(state)
    branch = state.branch
    state.branch = replace(
        branch,
        history=Link(seq, message, branch.history),
        unmeasured=branch.unmeasured + message_tokens(message),
    )


def close_step(state: State) -> None:
    """Results arrive as they finish, and enter the history together, in call order."""
    if not state.calls:
        return
    calls = state.calls
    state.calls = {}
    state.asks = {}
    seq = state.branch.history.seq if state.branch.history else 0
    for call in calls.values():
        append(state, result_or_unknown(call), seq)
