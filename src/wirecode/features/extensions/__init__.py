"""Extensions: the user's own Python, behind the public interface in `wirecode.extensions`."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from wirecode.engine.feature import Feature, Findings, Runtime, SessionPorts
from wirecode.features.extensions.logic import STATES
from wirecode.host import early_status

if TYPE_CHECKING:
    from wirecode.engine.feature import Workspace


async def _prepare(
    given: Sequence[object], workspace: "Workspace", taken: Collection[str]
) -> Feature:
    from wirecode.features.extensions.installed import any_present

    if not (given or any_present(workspace)):
        return Feature(
            logic=STATES,
            runtime=partial(_only_bundled, taken),
            idle=lambda session: True,
            examine=_none,
        )
    from wirecode.features.extensions.registry import Registry
    from wirecode.features.extensions.runtime import Extensions

    early_status.forget()  # their code may change files
    registry = Registry(workspace, taken)
    await registry.fill(given)

    async def examine(workspace: "Workspace") -> Findings:
        for extension in registry.loaded:
            yield "ok", extension.describe()
        for text in registry.problems + registry.remarks:
            yield "warning", text
        if not (registry.loaded or registry.problems):
            yield "ok", "none"

    def runtime(session: SessionPorts) -> Runtime:
        extensions = Extensions(registry, session)
        extensions.needs_client = bool(given)  # no other process has them
        return extensions

    return Feature(logic=STATES, runtime=runtime, examine=examine)


def _only_bundled(taken: Collection[str], session: SessionPorts) -> Runtime:
    from wirecode.features.extensions.registry import Registry
    from wirecode.features.extensions.runtime import Extensions

    return Extensions(Registry(session.workspace, taken), session)


async def _none(workspace: "Workspace") -> Findings:
    yield "ok", "none"


def with_given(given: Sequence[object]) -> Feature:
    """The feature, with the extensions that a program has handed to its harness."""
    return Feature(logic=STATES, prepare=partial(_prepare, given))


FEATURE = with_given(())
