"""Where input comes from, and what follows from that."""

from msgspec import Struct


class Origin(Struct, frozen=True, kw_only=True):
    """The defaults are those of somebody's request, which is the safe reading of a new name."""

    request: bool = True  # a rewind can go back to it, and a summary keeps its words
    screened: bool = True  # features may refuse it before the model reads it
    shown: bool = True  # clients show it as a prompt
    typed: bool = False  # by a person: it names the session, and ends a hold on the queue
    answered: bool = True  # the model replies to it; otherwise its turn only compacts


OURS = Origin(request=False, screened=False, shown=False)

ORIGINS = {
    "user": Origin(typed=True),
    "parent": Origin(screened=False),
    "compact": Origin(request=False, screened=False, shown=False, answered=False),
    "task": OURS,
    "shell": OURS,
    "reminder": OURS,
}
