"""The command for background tasks."""

from wirecode.core.errors import WirecodeError
from wirecode.core.figures import dotted
from wirecode.core.text import one_line
from wirecode.core.views import Choice, CommandResult, TaskInfo
from wirecode.engine.api.commands.scope import CommandScope


async def tasks(scope: CommandScope, text: str) -> CommandResult:
    known = {task.id: task for task in scope.reports.kernel_status().tasks}
    match text.split():
        case [] if not known:
            return CommandResult(text="There are no background tasks.")
        case []:
            choices = [_choice(task) for task in reversed(known.values())]
            return CommandResult(title="Background tasks", choices=choices)
        case [id] if id in known:
            result = CommandResult(text=await scope.work.task_output(id))
            if known[id].status == "running":
                result.choices = [Choice("Stop it", f"/tasks stop {id}", detail=id)]
            return result
        case ["stop", id] if id in known and known[id].status != "running":
            return CommandResult(text=f"{id} has ended already.")
        case ["stop", id] if id in known:
            await scope.work.stop_task(id)
            return CommandResult(text=f"Stopped {id}.")
        case [id] | ["stop", id] if id != "stop":
            raise WirecodeError("INVALID", f'There is no task "{one_line(id, 40)}". See /tasks.')
    raise WirecodeError("USAGE", "Use /tasks, /tasks ID or /tasks stop ID.")


def _choice(task: TaskInfo) -> Choice:
    return Choice(task.description, f"/tasks {task.id}", dotted(task.id, task.status, task.reason))
