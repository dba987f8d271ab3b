"""What comes before a first prompt: trust in the project, a model, and the sandbox."""

import asyncio
import os
from contextlib import suppress

from wirecode.core.errors import WirecodeError
from wirecode.core.views import KnownProvider, ProjectTrust
from wirecode.tui import style
from wirecode.tui.actions import logins
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.dialogs import Dialogs
from wirecode.tui.panels import Menu

SET_UP = "Set up a model"
LOG_IN = "Log in"
DEMO = "Watch the demo"
IMPORT = "Import from Kimi Code"
SANDBOX_TIP = "The sandbox works here. /sandbox turns it on, so that edits and tests need not ask."
ABOUT_SANDBOX = (
    "There a command can change only this folder, and has no network. "
    "One that needs more asks you first."
)
CUSTOM = KnownProvider(
    name="custom", base_url="", own_base_url="", key_variable=None, default_model="", local=False
)


async def ask_trust(scope: ActionScope, project: ProjectTrust) -> None:
    # In the scrollback, where no command is cut off however many there are.
    runs = "".join(f"\n  {command}" for command in project.commands) or " nothing"
    scope.scrollback.note(f"The configuration in {project.root} runs or reaches:{runs}", str)
    choices = [("No", "go on without it"), ("Yes", "until it changes")]
    menu = Menu("Trust this project's configuration?", choices, unbidden=True)
    if await scope.dialogs.choose(menu):
        await scope.harness.trust(project.digest, ssh=scope.current.options.get("ssh", ""))


async def offer_sandbox(scope: ActionScope, mark: str, *, may_ask: bool) -> None:
    """Once, after which the file `mark` exists. Whoever has written a config is only told."""
    status = scope.current.status
    assert status
    if status.sandbox or status.ssh or status.mode != "manual":
        return
    if await scope.harness.sandbox_works():
        if may_ask:
            await _ask_sandbox(scope, ABOUT_SANDBOX)
        else:
            scope.scrollback.note(SANDBOX_TIP)
    with suppress(OSError):
        os.close(os.open(mark, os.O_CREAT | os.O_WRONLY, 0o600))


async def sandbox(scope: ActionScope, text: str) -> None:
    status = scope.current.status
    if text:
        raise WirecodeError("USAGE", f"/sandbox takes no argument. {_way_out(scope)}")
    if status and status.sandbox:
        scope.scrollback.note(f"This session runs in the sandbox. {_way_out(scope)}")
    else:
        await _ask_sandbox(scope, f"{ABOUT_SANDBOX} This starts a new session.")


async def _ask_sandbox(scope: ActionScope, about: str) -> None:
    choices = [
        ("Yes", "edits and tests run without asking"),
        ("No", "ask before each edit and command"),
    ]
    menu = Menu(
        "Run commands in a sandbox?",
        choices,
        lambda width: style.hang("", [style.dim(about)], width),
        unbidden=True,
    )
    if await scope.dialogs.choose(menu) != 0:
        return
    current = scope.current
    before = current.chosen
    current.chosen = before | {"sandbox": True, "mode": "edits"}
    try:  # before it is saved, because a sandbox that cannot start would stop every launch
        await current.open(None)
    except WirecodeError as error:
        scope.scrollback.warn(f"The sandbox stays off: {error}")
        return
    finally:
        current.chosen = before
    await scope.harness.enable_sandbox()
    scope.scrollback.note(f"The sandbox is on, in later sessions too. {_way_out(scope)}")


def _way_out(scope: ActionScope) -> str:
    return f"`enabled` under [sandbox] in {scope.harness.home}/config.toml sets the default."


async def first_launch(scope: ActionScope, id: str | None) -> None:
    from wirecode.importer.run import default_source

    source = default_source(scope.env)
    local = await scope.harness.models()  # with nothing set up, those of running local servers
    choices = [(name, "runs on this machine, and needs no key") for name in local]
    choices += [(SET_UP, "a provider's key, or any server's URL"), (DEMO, "needs no key")]
    choices.append((LOG_IN, "use a ChatGPT plan or an OpenRouter account"))
    if os.path.isdir(source):
        choices.append((IMPORT, f"settings and sessions in {source}"))
    while scope.current.status is None:
        menu = Menu("Welcome. Wirecode needs a model.", choices, unbidden=True)
        if (chosen := await scope.dialogs.choose(menu)) is None:
            scope.scrollback.note("/model sets up a model when you are ready.")
            return
        choice, _ = choices[chosen]
        if choice == DEMO:
            scope.jobs.next_command = ["demo"]
            scope.jobs.quit()
            return
        try:
            if choice == IMPORT:
                await _import(scope, source)
            elif choice == LOG_IN:
                if await logins.log_in(scope, "") is None:
                    continue
            elif choice in local:
                provider, _, model = choice.partition("/")
                await _save(scope, provider, model)
            elif not await add_model(scope):
                continue
            await scope.current.open(id)
        except WirecodeError as error:
            scope.scrollback.fail(error)


async def _import(scope: ActionScope, source: str) -> None:
    from wirecode.importer.run import import_kimi

    with scope.dialogs.waiting("Importing") as say:

        def progress(done: int, total: int) -> None:
            say(f"Importing: {done} of {total} sessions")

        report = await asyncio.to_thread(import_kimi, source, scope.harness.home, progress=progress)
    scope.scrollback.note("\n".join(report.lines()), str)


async def add_model(scope: ActionScope) -> str | None:
    """Lead through provider, URL, key and model. Returns the saved alias, unless given up."""
    dialogs = scope.dialogs
    providers = [CUSTOM, *await scope.harness.providers()]
    choices = [(CUSTOM.name, "any OpenAI-compatible URL and key")]
    choices += [(each.name, each.base_url) for each in providers[1:]]
    if (chosen := await dialogs.choose(Menu("Which provider?", choices))) is None:
        return None
    provider = providers[chosen]
    if (url := await _ask_url(dialogs, provider)) is None:
        return None
    if (key := await _ask_key(dialogs, provider)) is None:
        return None
    if not (model := await dialogs.enter("The model's name", provider.default_model)):
        return None
    return await _save(scope, provider.name, model, key=key, url=url)


async def _ask_url(dialogs: Dialogs, provider: KnownProvider) -> str | None:
    if provider is not CUSTOM and not (provider.local or provider.needs_url):
        return provider.own_base_url
    url = await dialogs.enter("The server's base URL", provider.base_url or provider.own_base_url)
    while url is not None and not url.startswith(("http://", "https://")):
        url = await dialogs.enter("The base URL must start with http:// or https://", url)
    return url


async def _ask_key(dialogs: Dialogs, provider: KnownProvider) -> str | None:
    if provider.local:
        return ""
    fallback = f"to use ${provider.key_variable}" if provider.key_variable else "if it needs none"
    return await dialogs.enter(f"The API key; leave it empty {fallback}", secret=True)


async def _save(
    scope: ActionScope, provider: str, model: str, *, key: str = "", url: str = ""
) -> str:
    harness = scope.harness
    alias = await harness.save_model(provider, model, api_key=key, base_url=url)
    scope.scrollback.note(f"Saved {alias} in {harness.home}/config.toml, which only you can read.")
    return alias
