"""Todos: the agent's plan of work, which clients keep in view."""

from wirecode.engine.feature import Feature, ToolEntry
from wirecode.features.todos.logic import TODOS

FEATURE = Feature(
    logic=TODOS,
    tools=(ToolEntry(name="TodoList", module=f"{__name__}.todo_list", kind="think"),),
)
