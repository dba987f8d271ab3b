"""`wirecode doctor`: what is wrong with this set-up, and what to do. It uses no network."""

import argparse
import os
import re
import shlex
from collections.abc import AsyncIterator, Mapping

from wirecode import __version__
from wirecode.checkpoints.git import OLDEST_GIT
from wirecode.cli.terminal import show
from wirecode.config import instructions, load, models, profiles, project, skills
from wirecode.config.schema import Config
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.features.mcp import settings
from wirecode.host.local import LocalHost
from wirecode.host.sandbox import sandboxed
from wirecode.sdk.harness import Harness

OK, WARNING, PROBLEM = "ok", "warning", "problem"  # only a problem stops Wirecode from working

Findings = AsyncIterator[tuple[str, str]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 only for a problem that stops Wirecode from working."


async def run(args: argparse.Namespace) -> int:
    show(f"wirecode {__version__}")
    levels = []
    async with Harness() as harness:
        exam = _Exam(harness, os.environ)
        # Configuration comes first, since the checks after it read what it loaded.
        checks = [exam.config, exam.project, exam.model, exam.mcp, exam.skills, exam.home]
        for check in [*checks, exam.shell, exam.git, exam.ripgrep, exam.sandbox]:
            try:
                findings = [finding async for finding in check()]
            except (WirecodeError, OSError) as error:
                findings = [(PROBLEM, str(error))]
            for level, text in findings:
                levels.append(level)
                show(f"{level:<9}{check.__name__:<9}{text}")
        await exam.host.close()
    show(f"Problems: {levels.count(PROBLEM)}. Warnings: {levels.count(WARNING)}.")
    return int(PROBLEM in levels)


class _Exam:
    def __init__(self, harness: Harness, env: Mapping[str, str]) -> None:
        self._harness, self._home, self._cwd, self._env = harness, harness.home, harness.cwd, env
        self._config, self._project, self._loaded = Config(), project.Project(self._cwd), False
        self.host = LocalHost(models.child_env(self._config, env))

    async def config(self) -> Findings:
        self._config, warnings = load.load(self._home, self._env)
        self.host, self._loaded = LocalHost(models.child_env(self._config, self._env)), True
        self._project = await project.load_project(self.host, self._cwd, self._home)
        self._config, ignored = project.merge(self._config, self._project)
        await self._harness.project()  # the engine also checks the permission rules
        path = f"{self._home}/config.toml"
        yield OK, path if os.path.exists(path) else f"no {path}; the defaults apply"
        for warning in warnings + ignored:
            yield WARNING, warning

    async def project(self) -> Findings:
        root = self._project.root
        if self._project.needs_trust:
            yield WARNING, f"{root} is not trusted, so its settings are off; run `wirecode trust`"
        elif self._loaded:
            yield OK, f"{root} {'is trusted' if self._project.trusted else 'needs no trust'}"

    async def model(self) -> Findings:
        if not self._loaded:
            yield WARNING, "not checked until config.toml loads"
            return
        model, access = models.resolve(self._config, self._env)
        key = "its key is set" if access.api_key else "no key is set, so none is sent"
        if access.api_key_command:
            key = "its key comes from api_key_command, which was not run"
        elif model.type == "vertexai" and not access.api_key:
            key = "it uses Google's default credentials, which were not tried"
        yield OK, f"{model.alias} ({model.type}); {key}"
        for alias in self._config.models:
            try:
                models.resolve(self._config, self._env, alias)
            except WirecodeError as error:
                yield WARNING, f"{alias} cannot be used: {error}"

    async def mcp(self) -> Findings:
        servers, warnings = settings.load(self._home, self._project.mcp_files, self._env)
        names = ", ".join(servers)
        yield OK, f"{names}; `wirecode mcp list` connects to each" if names else "no servers"
        for warning in warnings:
            yield WARNING, warning
        for name, server in servers.items():
            by_name = server.command and "/" not in server.command and "PATH" not in server.env
            if server.enabled and by_name and not await self.host.which(server.command):
                yield WARNING, f"{name} runs {server.command}, which is not on PATH; install it"

    async def skills(self) -> Findings:
        where = self.host, self.host, self._home, self._project.root
        found, about_skills = await skills.discover(*where, self._config.extra_skill_dirs)
        agents, about_agents = await profiles.discover(*where, self._config.extra_agent_dirs)
        _, about_text = await instructions.load_instructions(*where, self._cwd)
        yield OK, f"{counted(len(found), 'skill')}, {counted(len(agents), 'agent profile')}"
        for warning in (*about_skills, *about_agents, *about_text):
            yield WARNING, warning

    async def home(self) -> Findings:
        nearest = self._home
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
            yield PROBLEM, f"{nearest} is not a writable folder; fix that or set WIRECODE_HOME"
        elif nearest == self._home and os.stat(nearest).st_mode & 0o077:
            yield WARNING, f"other users can look into it; run `chmod 700 {shlex.quote(nearest)}`"
        else:
            yield OK, self._home

    async def shell(self) -> Findings:
        if self.host.shell.endswith("/bash"):
            yield OK, self.host.shell
        else:
            yield WARNING, f"models write for bash, but {self.host.shell} will run it; install bash"

    async def git(self) -> Findings:
        said = (await self.host.run(["/bin/sh", "-c", "git version"], "/", timeout=10)).stdout
        version = [int(number) for number in re.findall(rb"\d+", said)[:2]]
        found = said.decode(errors="replace").strip() or "not found"
        if version >= OLDEST_GIT:
            yield OK, found
        else:
            oldest = ".".join(map(str, OLDEST_GIT))
            yield WARNING, f"{found}, so undo cannot restore files; install git {oldest} or later"

    async def ripgrep(self) -> Findings:
        path = await self.host.which("rg")
        yield (OK, path) if path else (WARNING, "not found, so searches are slow; install ripgrep")

    async def sandbox(self) -> Findings:
        try:
            box = await sandboxed(self.host, writable=[], frozen=[], hidden=[], network=False)
        except OSError as error:
            yield PROBLEM if self._config.sandbox.enabled else WARNING, str(error)
        else:
            await box.close()
            yield OK, "bubblewrap works"
