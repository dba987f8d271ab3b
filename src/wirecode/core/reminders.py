"""What changed since the system prompt was written is appended, so earlier bytes stay the same."""

from wirecode.core import records as r
from wirecode.core.history import reminder
from wirecode.core.state import State


def news(state: State, topic: str, value: str, text: str) -> list[r.Record]:
    """Tell the model `text`, unless `value` is what it last heard. At first that is empty."""
    if state.branch.told.get(topic, "") == value:
        return []
    return [r.News(topic, value, reminder(text).text)]
