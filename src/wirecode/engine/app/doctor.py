"""What is wrong with one client's set-up, and what to do. Only a local model's server is asked."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from wirecode.checkpoints.git import OLDEST_GIT
from wirecode.config import keys, models, project
from wirecode.config.schema import Config
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.core.views import Finding
from wirecode.engine.app.preparing import prepared
from wirecode.engine.feature import Feature, Findings
from wirecode.engine.services.inventory import take_inventory
from wirecode.engine.services.library import load_library
from wirecode.engine.services.models import Models
from wirecode.engine.services.rulebook import open_rules
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.host.local import LocalHost
from wirecode.host.sandbox import sandboxed
from wirecode.llm.model import Access, Model

Check = Callable[[Workspace], Findings]


async def examine(
    home: str, env: Mapping[str, str], cwd: str, features: Sequence[Feature]
) -> list[Finding]:
    """No failure keeps another check from running."""
    checks: dict[str, Check]
    try:
        workspace = await open_workspace(home, env, cwd)
        features = await prepared(features, workspace)
        checks = {
            "config": _config,
            "project": _project,
            "rules": partial(_rules, features),
            "model": _model,
        }
    except (WirecodeError, OSError) as error:
        workspace = _with_defaults(home, env, cwd)
        checks = {"config": partial(_broken_config, str(error)), "model": _unchecked}
    checks |= {each.logic.name: each.examine for each in features if each.examine}
    checks |= {
        "skills": partial(_skills, features),
        "home": _home,
        "shell": _shell,
        "git": _git,
        "ripgrep": _ripgrep,
        "sandbox": _sandbox,
    }
    findings = []
    try:
        for name, check in checks.items():
            try:
                findings += [Finding(name, level, text) async for level, text in check(workspace)]
            except (WirecodeError, OSError) as error:
                findings.append(Finding(name, "problem", str(error)))
    finally:
        await workspace.close()
    return findings


def _with_defaults(home: str, env: Mapping[str, str], cwd: str) -> Workspace:
    child_env = keys.child_env(Config(), env)
    host = LocalHost(child_env)
    return Workspace(
        home=home,
        env=env,
        child_env=child_env,
        local_cwd=cwd,
        local=host,
        host=host,
        cwd=cwd,
        project=project.Project(cwd),
        config=Config(),
        warnings=[],
    )


async def _broken_config(cause: str, workspace: Workspace) -> Findings:
    yield "problem", cause


async def _unchecked(workspace: Workspace) -> Findings:
    yield "warning", "not checked until config.toml loads"


async def _config(workspace: Workspace) -> Findings:
    path = f"{workspace.home}/config.toml"
    yield "ok", path if os.path.exists(path) else f"no {path}; the defaults apply"
    for warning in workspace.warnings:
        if "`wirecode trust`" not in warning:  # the next check says that
            yield "warning", warning


async def _project(workspace: Workspace) -> Findings:
    found = workspace.project
    if found.needs_trust:
        advice = "so only its deny and ask rules apply; run `wirecode trust`"
        yield "warning", f"{found.root} is not trusted, {advice}"
    else:
        yield "ok", f"{found.root} {'is trusted' if found.trusted else 'needs no trust'}"


async def _rules(features: Sequence[Feature], workspace: Workspace) -> Findings:
    book, warnings = await open_rules(workspace, (tool for each in features for tool in each.tools))
    if not warnings:
        yield "ok", counted(len(book.rules), "rule")
    for warning in warnings:
        yield "problem" if warning.startswith(tuple(book.unreadable)) else "warning", warning


async def _model(workspace: Workspace) -> Findings:
    model, access = models.resolve(workspace.config, workspace.env)
    if model.server:
        served = await _as_served(workspace)
        answers = f"its server answers, with a window of {served.window:,} tokens"
        yield "ok", f"{served.alias} ({served.type}); {answers}"
    else:
        yield "ok", f"{model.alias} ({model.type}); {_about_key(model, access)}"
    for alias in workspace.config.models:
        try:
            models.resolve(workspace.config, workspace.env, alias)
        except WirecodeError as error:
            yield "warning", f"{alias} cannot be used: {error}"


async def _as_served(workspace: Workspace) -> Model:
    known = Models(workspace)
    try:
        return await known.resolve()
    finally:
        await known.close()


def _about_key(model: Model, access: Access) -> str:
    if access.api_key_command:
        return "its key comes from api_key_command, which was not run"
    if access.api_key:
        return "its key is set"
    if model.signs_in:
        return "it uses its cloud's default credentials, which were not tried"
    return "no key is set, so none is sent"


async def _skills(features: Sequence[Feature], workspace: Workspace) -> Findings:
    book, _ = await open_rules(workspace, (tool for each in features for tool in each.tools))
    library = await load_library(workspace, book, ())
    skills = counted(len(library.skills), "skill")
    yield "ok", f"{skills}, {counted(len(library.profiles), 'agent profile')}"
    inventory = await take_inventory(workspace, library, book)
    if inventory.loaded:
        yield "ok", f"loaded {', '.join(inventory.loaded)}"
    for text in inventory.passed_over:
        yield "warning", f"passed over {text}"
    for warning in library.warnings:
        yield "warning", warning


async def _home(workspace: Workspace) -> Findings:
    nearest = workspace.home
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
        yield "problem", f"{nearest} is not a writable folder; fix that or set WIRECODE_HOME"
    elif nearest == workspace.home and os.stat(nearest).st_mode & 0o077:
        yield "warning", f"other users can look into it; run `chmod 700 {shlex.quote(nearest)}`"
    else:
        yield "ok", workspace.home


async def _shell(workspace: Workspace) -> Findings:
    shell = workspace.local.shell
    if shell.endswith("/bash"):
        yield "ok", shell
    else:
        yield "warning", f"models write for bash, but {shell} will run it; install bash"


async def _git(workspace: Workspace) -> Findings:
    said = (await workspace.local.run(["/bin/sh", "-c", "git version"], "/", timeout=10)).stdout
    version = [int(number) for number in re.findall(rb"\d+", said)[:2]]
    found = said.decode(errors="replace").strip() or "not found"
    if version >= OLDEST_GIT:
        yield "ok", found
    else:
        oldest = ".".join(map(str, OLDEST_GIT))
        yield "warning", f"{found}, so undo cannot restore files; install git {oldest} or later"


async def _ripgrep(workspace: Workspace) -> Findings:
    if path := await workspace.local.which("rg"):
        yield "ok", path
    else:
        yield "warning", "not found, so searches are slow; install ripgrep"


async def _sandbox(workspace: Workspace) -> Findings:
    try:
        box = await sandboxed(workspace.local, writable=[], frozen=[], hidden=[], network=False)
    except OSError as error:
        yield "problem" if workspace.config.sandbox.enabled else "warning", str(error)
    else:
        await box.close()
        yield "ok", "bubblewrap works"
