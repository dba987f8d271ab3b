"""The tasks file, checked as a whole before anything runs."""

import os
from collections.abc import Callable

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line

LARGEST_FILE = 100_000_000  # characters
MOST_TASKS = 100_000


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str | int
    prompt: str
    cwd: str | None = None
    repo: str | None = None
    ref: str | None = None
    model: str | None = None
    check: str | None = None


def read_tasks(path: str, cwd: str, vet: Callable[[Task], None]) -> list[Task]:
    """Paths come back absolute. `vet` raises for a task that cannot run where it is going."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        text = file.read(LARGEST_FILE + 1)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(text) > LARGEST_FILE or not 0 < len(lines) <= MOST_TASKS:
        limits = f"1 to {MOST_TASKS:,} tasks in at most {LARGEST_FILE:,} characters"
        raise WirecodeError("INVALID", f"{path} must hold {limits}.")
    tasks = []
    seen: dict[str, int] = {}  # the line of each id
    for number, line in lines:
        try:
            task = _parse(line, cwd)
            if (first := seen.setdefault(str(task.id), number)) != number:
                raise ValueError(f'the id "{task.id}" is already used on line {first}')
            vet(task)
        except (ValueError, WirecodeError) as error:
            cause = one_line(str(error), 500)
            raise WirecodeError("INVALID", f"{path}, line {number}: {cause}") from None
        tasks.append(task)
    return tasks


def _parse(line: str, cwd: str) -> Task:
    try:
        task = msgspec.json.decode(line.strip(), type=Task)
    except UnicodeError:
        raise ValueError("this is not UTF-8; save the file in that encoding") from None
    except msgspec.DecodeError as error:
        fields = ", ".join(Task.__struct_fields__)
        raise ValueError(f"{error}. Each line is one JSON object, with {fields}") from None
    if not str(task.id).strip() or not task.prompt.strip():
        raise ValueError("id and prompt cannot be empty")
    if "" in (task.cwd, task.repo) and not (task.cwd or task.repo):
        raise ValueError("cwd or repo is empty; leave it out to work in the current folder")
    if task.cwd and task.repo:
        raise ValueError("give cwd or repo, not both")
    if task.ref and (not task.repo or task.ref.startswith("-")):
        raise ValueError("ref must be a branch, tag or commit of the task's repo")
    if "\0" in f"{task.cwd}{task.repo}{task.ref}{task.check}":
        raise ValueError("a path or command holds a NUL character")
    if not task.repo:
        return msgspec.structs.replace(task, cwd=_absolute(task.cwd or ".", cwd))
    is_url = ":" in task.repo.partition("/")[0]  # as git tells them apart
    return task if is_url else msgspec.structs.replace(task, repo=_absolute(task.repo, cwd))


def _absolute(path: str, cwd: str) -> str:
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(path)))


def lanes(tasks: list[Task]) -> list[list[Task]]:
    """Tasks that could touch the same files, grouped so that they can take turns."""
    folders = {task.cwd for task in tasks}
    found: dict[object, list[Task]] = {}
    for task in tasks:
        around = _ancestry(task.cwd) if task.cwd else []
        repository = next((path for path in around if os.path.exists(f"{path}/.git")), None)
        shared = [path for path in around if path in folders or path == repository]
        found.setdefault(shared[-1] if shared else task, []).append(task)
    return list(found.values())


def _ancestry(path: str) -> list[str]:
    return [path] if path == "/" else [path, *_ancestry(os.path.dirname(path))]
