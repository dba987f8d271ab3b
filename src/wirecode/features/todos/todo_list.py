"""TodoList: the agent's plan of work, shown to the user."""

from msgspec import Struct

from wirecode.core.actions import Action, Display, Use
from wirecode.features.todos.logic import TODOS, Todo, TodosUpdate
from wirecode.tools.base import Context, Dialect, Output

DESCRIPTION = (
    "Keep a todo list for work of several steps. Send the whole list each time, with one item "
    "in_progress. Without todos it reads the list; [] clears it."
)
DIALECT = Dialect(
    names=("TodoWrite", "TodoRead", "write_todos", "update_plan", "manage_todo_list"),
    fields={"todos": ("todo_list", "plan", "items"), "title": ("content", "step", "task", "text")},
    values={"pending": ("not_started", "todo"), "done": ("completed", "complete")},
    ignored=("id", "active_form", "priority", "explanation"),
    adapt=lambda use, written: _titled(use),
)


class Args(Struct):
    todos: list[Todo] | None = None


async def resolve(args: Args, context: Context) -> Action:
    return Action()


async def run(args: Args, context: Context) -> Output:
    todos = TODOS.of(context.state) if args.todos is None else tuple(args.todos)
    done = sum(todo.status == "done" for todo in todos)
    text = "\n".join(f"[{todo.status}] {todo.title}" for todo in todos) or "The list is empty."
    records = () if args.todos is None else (TodosUpdate(todos),)
    return Output(text, Display("list", f"{done} of {len(todos)} done"), records=records)


def _titled(use: Use) -> Use:
    """An item's `description` is its title if it has no other, and is otherwise left out."""
    if not isinstance(todos := use.arguments.get("todos"), list):
        return use
    items = [dict(todo) if isinstance(todo, dict) else todo for todo in todos]
    for item in items:
        if isinstance(item, dict) and "description" in item:
            item.setdefault("title", item.pop("description"))
    return Use(use.tool, use.arguments | {"todos": items})
