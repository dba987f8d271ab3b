"""What varies from run to run, told in a message before the first prompt and after a compaction."""

import asyncio
import json
import posixpath
import re
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.core import records as r
from wirecode.core.actions import Action, Mode
from wirecode.core.state import Work
from wirecode.core.text import clean, one_line
from wirecode.host.base import Host
from wirecode.llm.model import Model
from wirecode.permissions.policy import Policy
from wirecode.prompts.listing import listing

if TYPE_CHECKING:
    from wirecode.checkpoints.git import Status

TOPIC = "situation"
LISTING_ROOM = 400  # characters
MOST_NAMED = 10  # of changed files, tasks and subagents
LOOK_SECONDS = 3
FRESH_SECONDS = 10  # for which a look may be told again
_REFUSED = {
    "manual": "Edits and commands that no rule allows are refused.",
    "edits": "You may edit the project. Commands that no rule allows may be refused.",
    "yolo": "Writes outside the project, secret files and risky commands (rm -r, git checkout --) "
    "are refused.",
    "auto": "",
}
_REPORT = (
    "Another agent gave you this task, and sees only your last message. Make it complete in "
    "itself, in a few sentences or more: what you did or found, where, and what is left."
)


class Look(Struct, frozen=True):
    """At the project."""

    began: float
    lines: asyncio.Task[list[str]]


# By folder and model size. The engine forgets them whenever files may have changed.
Looks = dict[tuple[str, bool], Look]


class Observer(Struct, frozen=True, kw_only=True):
    """One agent, and where it stands."""

    id: str
    told: str | None  # the terms that it can still see
    model: Model
    attending: Collection[str]  # "approvals" and "questions", if somebody answers them
    mode: Mode
    work: Sequence[Work]  # the session's
    changed_by: Callable[[str], Iterable[str]]  # the files that a subagent has edited
    host: Host  # without the sandbox, which is slow to enter
    git_status: "Callable[[str], Awaitable[Status | None]]"
    cwd: str
    root: str  # the project's
    scratch: str
    policy: Policy
    looks: Looks  # the session's


def terms(agent: Observer) -> str:
    """What the model is told again whenever it changes."""
    return clean(" ".join([agent.cwd, *_terms(agent)]))


async def news(agent: Observer) -> r.News | None:
    """The situation, unless the model can still see one with the same terms."""
    value = terms(agent)
    if agent.told == value:
        return None
    project = await _shared_look(agent)
    lines = "\n".join([*project, *_work(agent), *_terms(agent)])
    # Not a reminder: the model obeys those, and anybody may have chosen these names.
    return r.News(TOPIC, value, f"<situation>\n{lines}\n</situation>")


def _terms(agent: Observer) -> list[str]:
    """What the agent may count on, and what it may not."""
    alone = not agent.attending
    lines = []
    if agent.model.small:
        lines.append("Nobody can answer questions." if alone else "")
    else:
        lines.append(f"Scratch folder, yours to write: {agent.scratch}")
        if "approvals" not in agent.attending:
            nobody = "Nobody is here: decide for yourself." if alone else "Nobody approves calls."
            lines.append(f"{nobody} {_REFUSED[agent.mode]}".strip())
        if agent.id != r.MAIN or alone:
            lines.append("Background commands end when you finish.")
        else:
            lines.append("Background commands end when Wirecode closes.")
    if agent.id != r.MAIN:
        lines.append(_REPORT)
    return [line for line in lines if line]


async def _shared_look(agent: Observer) -> list[str]:
    """A subagent takes a fresh look of its parent's or a sibling's, and so runs no git."""
    key = agent.cwd, agent.model.small
    now = time.monotonic()
    look = agent.looks.get(key)
    if agent.id == r.MAIN or not look or now - look.began > FRESH_SECONDS or look.lines.cancelled():
        look = agent.looks[key] = Look(now, asyncio.create_task(_look(agent)))
    return await (look.lines if agent.id == r.MAIN else asyncio.shield(look.lines))


async def _look(agent: Observer) -> list[str]:
    try:
        async with asyncio.timeout(LOOK_SECONDS):
            return await _project(agent)
    except TimeoutError:
        return []


async def _project(agent: Observer) -> list[str]:
    host, cwd, policy = agent.host, agent.cwd, agent.policy
    verdict = await policy.judge(Action(tool="Glob", subject=cwd, reads=(cwd,)), "yolo")
    if verdict.decision != "allow":
        return []
    lines = []
    ignored: set[str] = set()
    if await host.stat(f"{agent.root}/.git") and (status := await agent.git_status(cwd)):
        ignored = set(status.ignored)
        if not agent.model.small:
            changed = _changed(status.changed, cwd, policy.hidden)
            lines.append(f"Git branch: {_name(status.branch)}. Uncommitted: {changed}")
    paths, more = await listing(
        host, cwd, lambda path: path in ignored or policy.hidden(path), LISTING_ROOM
    )
    files = " ".join(map(_name, paths)) or "none"
    lines.append(f"Files: {files} and more" if more else f"Files: {files}")
    for name in (".venv", "venv"):
        if not policy.hidden(f"{cwd}/{name}") and await host.stat(f"{cwd}/{name}/pyvenv.cfg"):
            lines.append(f"Python environment: {name}/bin/python")
    return lines


def _changed(paths: list[str] | None, cwd: str, hidden: Callable[[str], bool]) -> str:
    if paths is None:
        return "unknown"
    # Only so many are put to the rules, however many there are.
    shown = [path for path in paths[: 10 * MOST_NAMED] if not hidden(path)][:MOST_NAMED]
    names = " ".join(_name(posixpath.relpath(path, cwd)) for path in shown)
    if others := len(paths) - len(shown):
        return f"{names} and {others:,} more" if names else f"{others:,} not named here"
    return names or "nothing"


def _work(agent: Observer) -> list[str]:
    """What the agent has set going, which a summary may have lost."""
    running = []
    children = []
    for work in agent.work:
        if work.owner != agent.id:
            continue
        about = _name(one_line(work.description, 80))
        if work.kind == "process" and work.phase != "done":
            running.append(f"Running: {work.id} {about}")
        elif work.kind == "agent":
            line = f"Subagent {work.id} ({work.status or 'running'}) {about}"
            if paths := list(dict.fromkeys(_changed_by(work.id, agent))):
                line += f" changed: {_changed(paths, agent.cwd, agent.policy.hidden)}"
            children.append(line)
    return running + children[-MOST_NAMED:]


def _changed_by(id: str, agent: Observer) -> Iterable[str]:
    """The files that a subagent and its own subagents have edited."""
    yield from agent.changed_by(id)
    for work in agent.work:
        if work.owner == id and work.kind == "agent":
            yield from _changed_by(work.id, agent)


def _name(text: str) -> str:
    """A name as one word, quoted if it could pass for a sentence, a line or a tag."""
    if re.fullmatch(r"[\w./@+=,-]{1,200}", text):
        return text
    quoted = json.dumps(text[:200], ensure_ascii=not text.isprintable())
    return quoted.replace("<", "\\u003c")
