"""Hooks: the commands that a user has asked to run when something happens."""

from wirecode.engine.feature import Feature, Runtime, SessionPorts
from wirecode.features.hooks.logic import HOOKS


def _runtime(session: SessionPorts) -> Runtime | None:
    if not session.workspace.config.hooks:
        return None
    from wirecode.features.hooks.runtime import HookEvents

    return HookEvents(session)


FEATURE = Feature(logic=HOOKS, runtime=_runtime)
