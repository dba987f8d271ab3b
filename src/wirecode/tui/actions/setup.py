"""What comes before a first prompt: trust in the project, and a model."""

import asyncio
import os

from wirecode.core.errors import WirecodeError
from wirecode.core.views import ProjectTrust
from wirecode.llm.presets import PRESETS
from wirecode.tui.panels import Menu
from wirecode.tui.ui import Ui

SET_UP = "Set up a model"
DEMO = "Watch the demo"
IMPORT = "Import from Kimi Code"


async def ask_trust(ui: Ui, project: ProjectTrust) -> None:
    # In the scrollback, where no command is cut off however many there are.
    runs = "".join(f"\n  {command}" for command in project.commands) or " nothing"
    ui.transcript.note(f"The configuration in {project.root} runs or reaches:{runs}", str)
    choices = [("No", "go on without it"), ("Yes", "until it changes")]
    if await ui.choose(Menu("Trust this project's configuration?", choices, unbidden=True)):
        await ui.harness.trust(project.digest, ssh=ui.options.get("ssh", ""))


async def first_launch(ui: Ui, id: str | None) -> None:
    from wirecode.importer.run import default_source

    source = default_source(ui.env)
    local = await ui.harness.models()  # with nothing set up, those of running local servers
    choices = [(name, "runs on this machine, and needs no key") for name in local]
    choices += [(SET_UP, "a provider's key, or any server's URL"), (DEMO, "needs no key")]
    if os.path.isdir(source):
        choices.append((IMPORT, f"settings and sessions in {source}"))
    while ui.status is None:
        n = await ui.choose(Menu("Welcome. Wirecode needs a model.", choices, unbidden=True))
        if n is None:
            return ui.transcript.note("/model sets up a model when you are ready.")
        choice = choices[n][0]
        if choice == DEMO:
            ui.wants_demo = True
            return ui.quit()
        try:
            if choice == IMPORT:
                await _import(ui, source)
            elif choice in local:
                provider, _, model = choice.partition("/")
                await _save(ui, provider, model)
            elif not await add_model(ui):
                continue
            await ui.open(id)
        except WirecodeError as error:
            ui.transcript.fail(error)
    return None


async def _import(ui: Ui, source: str) -> None:
    from wirecode.importer.run import import_kimi

    async with ui.waiting("Importing") as say:

        def progress(done: int, total: int) -> None:
            say(f"Importing: {done} of {total} sessions")

        report = await asyncio.to_thread(import_kimi, source, ui.harness.home, progress=progress)
    ui.transcript.note("\n".join(report.lines()), str)


async def add_model(ui: Ui) -> str:
    """Lead through provider, key or URL, and model. Returns the saved alias, or "" if given up."""
    names = ["custom", *(name for name in PRESETS if name != "moonshot")]
    choices = [(name, PRESETS[name].base_url) for name in names[1:]]
    menu = Menu("Which provider?", [("custom", "any OpenAI-compatible URL and key"), *choices])
    if (n := await ui.choose(menu)) is None:
        return ""
    provider, preset = names[n], PRESETS.get(names[n])
    url: str | None = ui.env.get(preset.base_url_var, "") if preset else ""
    key: str | None = ""
    if not preset or preset.local:
        url = await ui.enter("The server's base URL", preset.base_url if preset else "")
        while url is not None and not url.startswith(("http://", "https://")):
            url = await ui.enter("The base URL must start with http:// or https://", url)
    if url is not None and not (preset and preset.local):
        fallback = f"to use ${preset.key_vars[0]}" if preset else "if it needs none"
        key = await ui.enter(f"The API key; leave it empty {fallback}", secret=True)
    if url is None or key is None:
        return ""
    if not (model := await ui.enter("The model's name", preset.default_model if preset else "")):
        return ""
    return await _save(ui, provider, model, key, url)


async def _save(ui: Ui, provider: str, model: str, key: str = "", url: str = "") -> str:
    alias = await ui.harness.save_model(provider, model, api_key=key, base_url=url)
    ui.transcript.note(f"Saved {alias} in {ui.harness.home}/config.toml, which only you can read.")
    return alias
