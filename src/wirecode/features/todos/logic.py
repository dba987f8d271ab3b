"""The list, which follows undo and survives a compaction."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from wirecode.core.items import AnyItem, Check, Checklist, Shown
from wirecode.core.logic import Logic
from wirecode.core.records import Record
from wirecode.core.state import State


class Todo(Struct, frozen=True):
    title: str
    status: Literal["pending", "in_progress", "done"]


class TodosUpdate(Record, tag="todos.update"):
    todos: tuple[Todo, ...]


class Todos(Logic[tuple[Todo, ...]]):
    name = "todos"
    initial = ()
    rewinds = True
    records = follows = (TodosUpdate,)

    def apply(self, own: tuple[Todo, ...], record: Record, state: State) -> tuple[Todo, ...]:
        assert isinstance(record, TodosUpdate)
        return record.todos

    def summary_notes(self, state: State) -> str | None:
        lines = [f"- [{todo.status}] {todo.title}" for todo in self.of(state)]
        return "\n".join(["Todos:", *lines]) if lines else None

    def items(self, state: State, record: Record) -> Sequence[AnyItem]:
        assert isinstance(record, TodosUpdate)
        return [Checklist(_checks(record.todos))]

    def shown(self, state: State) -> Shown:
        return Shown(checklist=_checks(self.of(state)))


def _checks(todos: tuple[Todo, ...]) -> tuple[Check, ...]:
    return tuple(Check(todo.title, todo.status) for todo in todos)


TODOS = Todos()
