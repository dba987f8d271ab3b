"""A turn in which Wirecode changes files on the user's word, and no model is asked."""

import os
from collections.abc import Awaitable, Callable, Sequence

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.state import State
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.stores import TURNED_OFF, open_store
from wirecode.llm.messages import Text


async def as_turn(
    change: Callable[[], Awaitable[object]],
    *,
    paths: Sequence[str],
    words: Sequence[str],
    session_id: str,
    state: State,
    workspace: Workspace,
) -> list[r.Record]:
    """Make a change to these absolute paths, and return the records that let a rewind undo it.

    The first of `words` is shown as the turn's prompt, and the model reads them all later. The
    session must be at rest until the records are logged, in one write.
    """
    turn = state.ledger.last_turn + 1
    before = r.Checkpoint(turn, "before", "", paths=tuple(paths), named_only=True)
    after = r.Checkpoint(turn, "after", "")
    if workspace.config.checkpoints.enabled:
        store = await open_store(workspace, session_id, [workspace.cwd] if state.past.spans else [])
        opening = await store.snapshot(paths)
        if not opening.id:
            raise WirecodeError("CHECKPOINT_FAILED", f"Nothing was changed. {opening.note}")
        await change()
        closing = await store.closing(opening.id, paths, ())
        before.snapshot = opening.id
        before.clock = opening.began
        after.snapshot = closing.id
        after.note = closing.note
        if closing.id:
            before.snapshot = await store.leave_out_other_paths(opening.id, closing.id, paths)
    else:
        before.note = TURNED_OFF
        await change()
    id = os.urandom(6).hex()
    # Prompts that were held must not start now, which a typed one would bring about.
    hold = [r.QueueHold(True)] if state.held else []
    return [
        r.TurnPrompt(id, tuple(map(Text, words))),
        *hold,
        r.TurnStarted(turn, id),
        r.Deliver(id),
        before,
        after,
        r.TurnEnded(turn, "completed"),
    ]
