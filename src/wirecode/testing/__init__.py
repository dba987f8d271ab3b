"""A scripted model on a loopback port, for tests with no key. See docs/reference/providers.md."""

from wirecode.testing.script import Call, Fail, Held, Reply, Request
from wirecode.testing.server import ScriptedModel

__all__ = ["Call", "Fail", "Held", "Reply", "Request", "ScriptedModel"]
