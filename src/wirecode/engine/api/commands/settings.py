"""Commands that change how the session runs.

A result's `data["options"]` holds what a session that the client starts next should take over.
"""

from typing import cast

from wirecode.core.actions import Mode
from wirecode.core.errors import WirecodeError
from wirecode.core.text import switch
from wirecode.core.views import Choice, CommandResult, ModelInfo, ModelList
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.engine.api.commands.table import EFFORTS

MODES = {
    "manual": "ask before writes and commands",
    "edits": "edit the workspace freely, and ask before commands",
    "yolo": "ask only for risky calls",
    "auto": "never ask; deny rules still hold",
}


def _menu(title: str, command: str, details: dict[str, str], current: str) -> CommandResult:
    choices = [
        Choice(name, f"/{command} {name}", detail=detail, current=name == current)
        for name, detail in details.items()
    ]
    return CommandResult(title=title, choices=choices)


async def model(scope: CommandScope, name: str) -> CommandResult:
    if not name:
        return _model_menu(scope, await scope.settings.find_models(""))
    if name == "--default":
        return _save_default(scope)
    try:
        alias = await scope.settings.set_model(name, effort="")
    except WirecodeError as error:
        if error.code != "UNKNOWN_MODEL":
            raise
        found = await scope.settings.find_models(name)
        if not found.models:
            raise
        return _model_menu(scope, found, with_unusable=True)
    options = {"model": name, "base_url": ""}
    return CommandResult(text=f"The model is now {alias}.", data={"options": options})


def _save_default(scope: CommandScope) -> CommandResult:
    from wirecode.config.edit import edit

    alias = scope.reports.kernel_status().model
    with edit(scope.workspace.home) as document:
        document["default_model"] = alias
    return CommandResult(text=f"{alias} is saved as the default in your config.toml.")


def _model_menu(
    scope: CommandScope, found: ModelList, *, with_unusable: bool = False
) -> CommandResult:
    shown = [each for each in found.models if with_unusable or not each.problem]
    details = {each.name: _about(each) for each in shown}
    menu = _menu("Which model?", "model", details, scope.reports.kernel_status().model)
    menu.text = "\n".join(found.problems)
    return menu


def _about(model: ModelInfo) -> str:
    facts = [model.provider]
    if model.window:
        facts.append(f"{model.window:,} tokens")
    if model.dollars:
        facts.append("{} in, {} out".format(*model.dollars))
    if model.problem:
        facts.append(model.problem)
    return " · ".join(facts)


async def effort(scope: CommandScope, word: str) -> CommandResult:
    current = scope.reports.kernel_status().effort or "unset"
    other = {} if current in EFFORTS else {current: "leave it as it is"}
    if not word:
        levels = other | dict.fromkeys(EFFORTS, "")
        return _menu("How hard should the model think?", "effort", levels, current)
    if (level := word.lower()) in other:
        return CommandResult(text=f"The effort stays {level}.")
    if level not in EFFORTS:
        raise WirecodeError("USAGE", f"The levels are {', '.join(EFFORTS)}.")
    await scope.settings.set_model("", effort=level)
    return CommandResult(text=f"The effort is now {level}.", data={"options": {"effort": level}})


async def permission(scope: CommandScope, word: str) -> CommandResult:
    if not word:
        current = scope.reports.kernel_status().mode
        return _menu("When should Wirecode ask?", "permission", MODES, current)
    if (mode := word.lower()) not in MODES:
        raise WirecodeError("USAGE", "The modes are manual, edits, yolo and auto.")
    await scope.settings.set_mode(cast(Mode, mode))
    # The next session takes over no mode that frees commands, nor a flag's older choice.
    options = {"mode": mode if mode in ("manual", "edits") else None}
    return CommandResult(text=f"The mode is now {mode}: {MODES[mode]}.", data={"options": options})


async def yolo(scope: CommandScope, word: str) -> CommandResult:
    on = switch(word, scope.reports.kernel_status().mode == "yolo")
    return await permission(scope, "yolo" if on else "manual")


async def auto(scope: CommandScope, word: str) -> CommandResult:
    on = switch(word or "on", current=False)
    return await permission(scope, "auto" if on else "manual")


async def title(scope: CommandScope, text: str) -> CommandResult:
    if not text:
        current = scope.reports.kernel_status().title
        state = f'The title is "{current}".' if current else "There is no title yet."
        return CommandResult(text=f"{state} /title TEXT sets it.")
    await scope.settings.set_title(text)
    return CommandResult(text=f"The title is now {scope.reports.kernel_status().title}.")


async def add_dir(scope: CommandScope, text: str) -> CommandResult:
    if not (path := text.strip("\"'")):
        raise WirecodeError("USAGE", "Name the folder: /add-dir DIR.")
    return CommandResult(text=f"The workspace now includes {await scope.settings.add_dir(path)}.")
