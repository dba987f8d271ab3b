"""Hooks: the commands that a user has asked to run when something happens."""

from wirecode.engine.feature import Feature, Runtime, SessionPorts
from wirecode.features.hooks.logic import HOOKS


def _runtime(session: SessionPorts) -> Runtime | None:
    if not (hooks := [hook for hook in session.workspace.config.hooks if hook.style == "wirecode"]):
        return None
    from wirecode.features.hooks.runtime import HookEvents

    return HookEvents(session, hooks)


FEATURE = Feature(logic=HOOKS, runtime=_runtime)
