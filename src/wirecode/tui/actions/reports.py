"""Commands that show or copy something."""

import re
from functools import partial

from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.tui import blocks, commands
from wirecode.tui.actions import engine
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Menu

KEYS = (
    ("Enter", "send; during a turn, queue (↑ takes it back)"),
    ("Ctrl-S", "steer the running turn with the draft, or with the queue"),
    ("Esc", "interrupt and hold the queue; twice, undo"),
    ("Ctrl-J", "new line; also Alt-Enter, \\ and Enter, and in some terminals Shift-Enter"),
    ("Ctrl-V", "paste an image"),
    ("Ctrl-_", "undo a change to the draft"),
    ("↑ ↓ Ctrl-R", "step through the history, or search it"),
    ("@ ! /", "attach a file, run a shell command, run a command or skill"),
    ("Shift-Tab", "next mode: manual, edits, plan"),
    ("Ctrl-G", "edit the draft in $EDITOR"),
    ("Ctrl-O", "show folded output or reasoning in full"),
    ("Ctrl-B", "move the running command to the background"),
    ("Ctrl-T", "show every todo"),
    ("Ctrl-C", "interrupt, or clear the draft; twice, exit"),
)


async def help(scope: ActionScope, _: str) -> None:
    await scope.current.fetch_commands()
    known = commands.with_own(scope.current.commands)
    for title, prompts in (("Commands", False), ("Skills and prompts", True)):
        listed = [each for each in known if each.prompts == prompts]
        if rows := [(_names(each), each.description[:200]) for each in listed]:
            scope.scrollback.add(partial(blocks.table, title, rows))
    scope.scrollback.add(partial(blocks.table, "Keys", KEYS))


def _names(command: CommandInfo) -> str:
    name, *others = commands.spellings(command)
    return ", ".join([name, *[each for each in others if ":" not in each][:1]])


async def btw(scope: ActionScope, question: str) -> None:
    with scope.dialogs.waiting("Asking on the side"):
        answer = await engine.result_of(scope, f"/btw {question}")
    scope.scrollback.add(partial(blocks.side_answer, question, answer.text))


async def tasks(scope: ActionScope, text: str) -> None:
    result = await engine.result_of(scope, f"/tasks {text}")
    if text or not result.choices:
        await _show_task(scope, result)
    elif task := await engine.pick(scope, result.title, result.choices):
        await _show_task(scope, await engine.result_of(scope, task.command))


async def _show_task(scope: ActionScope, result: CommandResult) -> None:
    """The engine's only choice is to stop the task, which Enter alone must not do."""
    await engine.show(scope, CommandResult(text=result.text))
    for stop in result.choices:
        menu = Menu(f"Stop {stop.detail}?", [("Leave it running", ""), (stop.label, "")])
        if await scope.dialogs.choose(menu):
            await engine.result_of(scope, stop.command)  # the transcript says that it has ended


async def copy(scope: ActionScope, what: str) -> None:
    from wirecode.sdk import desktop

    text = scope.current.transcript.answer
    if what == "code":
        found = re.findall(r"(?ms)^ *(```+|~~~+)[^\n]*\n(.*?)\n *\1", text)
        text = found[-1][1] if found else ""
    if not text:
        raise WirecodeError("INVALID", "There is nothing to copy yet.")
    scope.screen.copy(text)  # reaches the user's own machine over SSH, in terminals that allow it
    await desktop.copy(text, scope.harness.home, scope.env)
    scope.scrollback.note(f"Sent {counted(len(text), 'character')} to the clipboard.")
