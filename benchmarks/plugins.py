"""How many published plugins install, and how many of their skills and profiles run.

Usage: .venv/bin/python benchmarks/plugins.py FOLDER

FOLDER holds checked-out repositories. Nothing is fetched, the model is scripted and may not run
commands, and stand-ins take the place of every hook and server.
"""

import argparse
import asyncio
import json
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec import Struct, field
from msgspec.structs import replace

from wirecode import Harness, Session, WirecodeError
from wirecode.config.schema import Hook
from wirecode.host.local import LocalHost
from wirecode.plugins import active, markets
from wirecode.plugins.actions import Actions
from wirecode.plugins.contents import Contents, load_contents
from wirecode.plugins.manifest import MANIFESTS, find_manifest
from wirecode.plugins.plugin import Active
from wirecode.plugins.sources import Repository
from wirecode.testing import Call, Request, ScriptedModel

KINDS = ("plugins", "skills", "profiles")
STAND_IN_SERVER = Path(__file__).parents[1] / "tests/features/mcp/plain_server.py"
CALLS_A_REPLY = 200
NOT_PUBLISHED = {"test", "tests", "fixtures", "node_modules"}
REPORT = "This report is long enough that nobody asks for more. " * 5
CONFIG = """\
default_model = "m"
[providers.p]
type = "openai"
base_url = "{url}"
api_key = "none"
[models.m]
provider = "p"
model = "scripted"
max_context_size = 10000000
[[permission.deny]]
pattern = "Bash"
"""


class Tally(Struct):
    tried: Counter[str] = field(default_factory=Counter)
    worked: Counter[str] = field(default_factory=Counter)
    causes: list[str] = []
    elsewhere: int = 0  # entries of a marketplace that are in other repositories
    empty: int = 0  # plugins that install, with nothing that we can use

    def count(self, kind: str, failure: str | None) -> None:
        self.tried[kind] += 1
        if failure is None:
            self.worked[kind] += 1
        else:
            self.causes.append(f"{kind}: {failure}")


def sources(repository: Path, scratch: Path, actions: Actions, tally: Tally) -> Iterator[str]:
    """What its marketplace lists, any other plugin, and its loose skills and profiles as one."""
    covered = set()
    if markets.find_catalogue(str(repository)):
        actions.add_market(str(repository))
        catalogue = markets.read_catalogue(str(repository), repository.name)
        for name in catalogue.entries:
            try:
                source = catalogue.source(name)
            except WirecodeError as error:
                tally.count("plugins", str(error))
                continue
            if isinstance(source, Repository):
                tally.elsewhere += 1
            else:
                covered.add(Path(source.path))
                yield f"{name}@{catalogue.name}"
    for manifest in MANIFESTS:
        for path in sorted(repository.rglob(manifest)):
            root = path.parents[manifest.count("/")]
            parts = root.relative_to(repository).parts
            hidden = any(part in NOT_PUBLISHED or part.startswith(".") for part in parts)
            if not hidden and root not in covered and find_manifest(str(root)):
                covered.add(root)
                yield str(root)
    if repository in covered:
        return
    loose = scratch / "loose"
    for name in ("skills", "agents"):
        if (repository / name).is_dir():
            shutil.copytree(repository / name, loose / name)
    if not (covered or loose.exists()):
        shutil.copytree(repository, loose / "agents", ignore=shutil.ignore_patterns(".git"))
    if loose.exists():
        yield str(loose)


def measure(repository: Path, scratch: Path, model: ScriptedModel) -> Tally:
    tally = Tally()
    home = scratch / "home"
    home.mkdir()
    (home / "config.toml").write_text(CONFIG.format(url=model.url))
    env = {"HOME": str(scratch), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    actions = Actions(
        home=str(home), env=env, cwd=str(scratch), show=lambda text: None, agree=lambda staged: True
    )
    for source in sources(repository, scratch, actions, tally):
        is_plugin = source != str(scratch / "loose")
        try:
            actions.install(source)
        except WirecodeError as error:
            tally.count("plugins", f"{source}: {error}")
            continue
        [installed], warnings = active.load(str(home), [], str(scratch))
        if is_plugin:
            tally.count("plugins", warnings[0] if warnings else None)
        with TemporaryDirectory() as work:
            asyncio.run(use(installed, Harness(home=home, cwd=work, env=env), model, tally))
        actions.remove(installed.plugin.name)
        shutil.rmtree(home / "sessions", ignore_errors=True)
    return tally


async def use(installed: Active, harness: Harness, model: ScriptedModel, tally: Tally) -> None:
    plugin = installed.plugin
    local = LocalHost({})
    contents = await load_contents(local, installed)
    await local.close()
    for warning in contents.warnings:
        if warning.endswith("; skipped"):
            kind = "profiles" if warning.startswith(tuple(plugin.agents)) else "skills"
            tally.count(kind, warning.replace(plugin.root, plugin.name))
    if not (contents.skills or contents.profiles or plugin.hooks or plugin.servers):
        tally.empty += 1
        return
    async with harness:
        session = await harness.create_session(mode="auto")
        await run_profiles(session, contents, model, tally)
        await run_skills(session, contents, model, tally)


async def run_skills(
    session: Session, contents: Contents, model: ScriptedModel, tally: Tally
) -> None:
    """A skill runs if its text reaches the model: through its tool or, failing that, as /name."""
    offered = [skill for skill in contents.skills.values() if skill.model_invocable]
    for start in range(0, len(offered), CALLS_A_REPLY):
        batch = offered[start : start + CALLS_A_REPLY]
        model.add([Call("Skill", {"skill": skill.name}) for skill in batch])
        await session.run("Load them.")
        results = model.requests[-1].results[-len(batch) :]
        for skill, result in zip(batch, results, strict=True):
            ran = result.startswith(f"From {skill.path}:")
            tally.count("skills", None if ran else f"{skill.name}: {result[:200]}")
    for skill in contents.skills.values():
        if not skill.model_invocable:
            await session.run(f"/{skill.name}")
            ran = f'<skill name="{skill.name}"' in "".join(model.requests[-1].user_texts)
            tally.count("skills", None if ran else f"{skill.name}: its text was not sent")
    model.requests.clear()


async def run_profiles(
    session: Session, contents: Contents, model: ScriptedModel, tally: Tally
) -> None:
    """A profile runs if its subagent is offered a tool, and reports back."""
    for name, profile in contents.profiles.items():
        model.requests.clear()
        model.add(Call("Agent", {"prompt": "Report.", "subagent_type": name}))
        await session.run("Delegate.")
        result = model.requests[-1].results[-1]
        failure = None
        if REPORT.strip() not in result:
            failure = f"{name}: {result[:200]}"
        elif profile.tools and not model.requests[1].tools:
            failure = f"{name}: none of its tools is here: {', '.join(profile.tools)[:200]}"
        tally.count("profiles", failure)


def share(tally: Tally, kind: str) -> str:
    if not (tried := tally.tried[kind]):
        return "-"
    return f"{tally.worked[kind]}/{tried} ({tally.worked[kind] / tried:.1%})"


def row(name: str, tally: Tally) -> str:
    cells = [name, *(share(tally, kind) for kind in KINDS), tally.empty, tally.elsewhere]
    return f"| {' | '.join(map(str, cells))} |"


def answer(request: Request) -> str:
    return REPORT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    real_servers = active.servers
    total = Tally()
    print("| Repository | Plugins | Skills and commands | Profiles | Empty | Elsewhere |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as top, ScriptedModel() as model:
        model.script = answer
        settings = Path(top, "server.json")
        settings.write_text(json.dumps({}))
        entry = {"command": sys.executable, "args": ["-S", str(STAND_IN_SERVER), str(settings)]}

        def hooks(plugin: Active) -> list[Hook]:
            return [replace(hook, command="true", env={}) for hook in plugin.plugin.hooks]

        def servers(plugin: Active) -> list[active.Server]:
            return [replace(server, entry=entry) for server in real_servers(plugin)]

        with patch.object(active, "hooks", hooks), patch.object(active, "servers", servers):
            for repository in sorted(filter(Path.is_dir, folder.iterdir())):
                with TemporaryDirectory(dir=top) as scratch:
                    tally = measure(repository.resolve(), Path(scratch).resolve(), model)
                print(row(repository.name, tally), flush=True)
                total.tried += tally.tried
                total.worked += tally.worked
                total.empty += tally.empty
                total.elsewhere += tally.elsewhere
                total.causes += [f"{repository.name}: {cause}" for cause in tally.causes]
    print(row("All", total), "", *total.causes, sep="\n")


if __name__ == "__main__":
    main()
