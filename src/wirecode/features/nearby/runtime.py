"""Looks for instructions at the paths that a call has named, or that came with a prompt."""

import posixpath
from contextlib import suppress

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.actions import Use
from wirecode.core.text import clean, clip
from wirecode.engine.feature import AgentRef, Runtime
from wirecode.features.nearby.logic import FOUND, NEARBY

MOST_WORDS = 20  # of a command that are tried as paths
WINDOW_SHARE = 2  # characters for each token of the window, as a divisor: about an eighth of it


class NearbyInstructions(Runtime):
    async def check_input(self, agent: AgentRef, input: r.Input, steers: bool) -> e.Accepted:
        await self._look(agent, [seen.path for seen in input.seen])
        return e.Accepted()

    async def after_call(self, agent: AgentRef, use: Use, result: r.CallResult) -> None:
        await self._look(agent, [] if result.is_error else _paths(use))

    async def _look(self, agent: AgentRef, paths: list[str]) -> None:
        workspace = self.session.workspace
        instructions = self.session.instructions
        for path in paths:
            with suppress(OSError, ValueError):  # a command's word may be anything
                real = await workspace.host.realpath(posixpath.join(workspace.cwd, path))
                for layer in await instructions.near(real):
                    if layer.path not in NEARBY.of(agent.state).paths:
                        self._give(agent, layer.path, layer.headed())
        for warning in instructions.take_warnings():
            self.session.notice(warning)

    def _give(self, agent: AgentRef, path: str, whole: str) -> None:
        text = clip(whole, agent.state.window // WINDOW_SHARE)
        if text != whole:
            self.session.notice(f"{path} was cut to fit the model's window.")
        text = clean(self.session.workspace.redact(text))
        self.session.append(agent.id, r.Extension(FOUND, {"path": path, "text": text}))


def _paths(use: Use) -> list[str]:
    paths = [use.arguments.get("path"), use.arguments.get("cwd")]
    if use.tool == "Bash":
        folder = str(use.arguments.get("cwd") or "")
        words = str(use.arguments.get("command")).split()[:MOST_WORDS]
        for before, word in zip(["", *words], words, strict=False):
            if before == "cd" or "/" in word:
                paths.append(posixpath.join(folder, word.strip("\"';")))
    return [path for path in paths if isinstance(path, str) and path]
