"""Hooks that were written for Claude Code, which have their own events, payloads and answers."""

from wirecode.engine.feature import Feature, Runtime, SessionPorts
from wirecode.features.hooks.logic import STOPS


def _runtime(session: SessionPorts) -> Runtime | None:
    if not (hooks := [hook for hook in session.workspace.config.hooks if hook.style == "claude"]):
        return None
    from wirecode.features.hooks.claude.runtime import ClaudeEvents

    return ClaudeEvents(session, hooks)


FEATURE = Feature(logic=STOPS, runtime=_runtime)
