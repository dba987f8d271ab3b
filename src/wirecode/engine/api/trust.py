"""Showing what a project asks to be trusted with, and recording the user's answer."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from wirecode.config import project, skills
from wirecode.config.files import line
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.engine.api.served import served
from wirecode.engine.services.workspace import Workspace


class TrustApi:
    """Only what was shown is trusted: the digest stands for all of it."""

    def __init__(self, workspace: Callable[[str], AbstractAsyncContextManager[Workspace]]) -> None:
        self._workspace = workspace

    @served
    async def project(self, *, ssh: str) -> views.ProjectTrust:
        async with self._workspace(ssh) as workspace:
            found = workspace.project
            allowances = await _allowances(workspace)
        marks = _marks(workspace, allowances)
        missing = any(not project.has_mark(workspace.home, found, each) for each in marks)
        return views.ProjectTrust(
            root=found.root,
            digest="+".join(marks),
            needs_trust=missing,
            trusted=bool(marks) and not missing,
            commands=[*found.commands, *allowances.values()],
        )

    @served
    async def trust(self, digest: str | None, *, ssh: str) -> None:
        async with self._workspace(ssh) as workspace:
            if digest is None:
                project.revoke(workspace.home, workspace.project)
                return
            marks = _marks(workspace, await _allowances(workspace))
        if digest != "+".join(marks):
            raise WirecodeError("TRUST", "The configuration changed after it was shown.")
        for mark in marks:
            project.add_mark(workspace.home, workspace.project, mark)


def _marks(workspace: Workspace, allowances: dict[str, str]) -> list[str]:
    return list(filter(None, [workspace.project.digest, *allowances]))


async def _allowances(workspace: Workspace) -> dict[str, str]:
    """A line for each of the project's skills that has allow rules, by its mark."""
    from wirecode.config.skill_trust import mark

    found, _ = await skills.discover(
        workspace.local,
        workspace.host,
        workspace.home,
        workspace.project.root,
        workspace.config.extra_skill_dirs,
        only_project=True,
    )
    allowing = [each for each in found.values() if each.allowed]
    return {mark(each, workspace.project): line(each.allowance) for each in allowing}
