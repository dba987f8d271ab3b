"""What each agent is given: its system prompt and its tools. `prompts` decides both."""

import time
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from wirecode.config.profiles import Profile
from wirecode.config.skills import Skill
from wirecode.core.state import Ledger
from wirecode.core.text import clean
from wirecode.engine.workspace import Workspace
from wirecode.llm.model import Model
from wirecode.prompts import system, toolset
from wirecode.prompts.circumstances import Circumstances
from wirecode.tools.base import Tool


class Outfitter(Struct):
    workspace: Workspace
    ledger: Ledger  # the main agent's
    instructions: str
    skills: dict[str, Skill]
    profiles: dict[str, Profile]
    # Tools from MCP servers and the host program, given a test of their names.
    outside: Callable[[Callable[[str], bool]], list[Tool]] = lambda allowed: []

    @property
    def first_day(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(self.ledger.created / 1000))

    def tools(
        self, lineage: Sequence[Profile], model: Model, now: Circumstances | None = None
    ) -> dict[str, Tool]:
        """Those to offer `now`; without it, all that could ever be offered."""
        config = self.workspace.config
        built_in = toolset.built_in(
            lineage,
            model,
            config,
            now or Circumstances(),
            skills=any(skill.model_invocable for skill in self.skills.values()),
            delegates=bool(self.delegates(lineage)),
            sandbox=self.ledger.sandbox,
        )
        outside = self.outside(toolset.allowed_by(lineage, config))
        return {tool.spec.name: tool for tool in built_in + outside}

    def delegates(self, lineage: Sequence[Profile]) -> dict[str, Profile]:
        """The profiles that an agent may start."""
        named = lineage[-1].subagents
        return {
            name: profile
            for name, profile in self.profiles.items()
            if (name in named if named is not None else name not in ("agent", "lean"))
        }

    def system(
        self, lineage: Sequence[Profile], model: Model, cwd: str, tools: Mapping[str, Tool]
    ) -> system.Prompt:
        skills = [skill for skill in self.skills.values() if skill.model_invocable]
        sources = system.Sources(
            cwd=cwd,
            system=self.workspace.host.system,
            shell=self.workspace.host.shell,
            first_day=self.first_day,
            sandbox=self.ledger.sandbox,
            add_dirs=self.ledger.add_dirs,
            instructions=self.instructions,
            skills=skills if "Skill" in tools else [],
            delegates=self.delegates(lineage) if "Agent" in tools else {},
        )
        prompt = system.compose(lineage[-1], model, sources)
        return system.Prompt(clean(self.workspace.redact(prompt.text)), prompt.notices)
