"""Checking at load what profiles refer to, so that the user hears of a gap and not the model."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from wirecode.config import models
from wirecode.config.files import line
from wirecode.config.profiles import Profile
from wirecode.config.schema import Config
from wirecode.config.skills import Skill
from wirecode.core.errors import WirecodeError

MOST_NAMED = 8
FAMILIES = ("opus", "sonnet", "haiku")  # Claude Code's names for a size of model


def checked(
    profiles: Mapping[str, Profile],
    config: Config,
    env: Mapping[str, str],
    tools: Collection[str],
    skills: Mapping[str, Skill] = {},
) -> tuple[dict[str, Profile], list[str]]:
    """The profiles with their skills and with models that exist, and a line for each gap."""
    usable = {}
    lacking_model: dict[str, list[str]] = defaultdict(list)
    lacking_tool: dict[str, list[str]] = defaultdict(list)
    lacking_skill: dict[str, list[str]] = defaultdict(list)
    unheeded: dict[str, list[str]] = defaultdict(list)
    for name, profile in profiles.items():
        for field in profile.unheeded:
            unheeded[field].append(name)
        model = usable_model(profile.model, config, env) if profile.model else ""
        if model is None:
            lacking_model[profile.model].append(name)
        prompt = profile.prompt
        for wanted in profile.skills:
            if (skill := skills.get(wanted)) and skill.model_invocable:
                tag = f'<skill name="{skill.name}" path="{skill.path}">'
                prompt += f"\n\n{tag}\n{skill.expand('')}\n</skill>"
            else:
                lacking_skill[wanted].append(name)
        usable[name] = replace(profile, model=model or "", prompt=prompt)
        for tool in (*(profile.tools or ()), *profile.disallowed_tools):
            if not _is_tool(tool, tools):
                lacking_tool[tool].append(name)
    warnings = []
    if lacking_model:
        gap = _gap(lacking_model)
        warnings.append(line(f"No model is defined for {gap}; the session's model is used."))
    if lacking_tool:
        warnings.append(line(f"No built-in tool answers to {_gap(lacking_tool)}."))
    if lacking_skill:
        warnings.append(line(f"No skill that a model may load answers to {_gap(lacking_skill)}."))
    if unheeded:
        warnings.append(line(f"Wirecode ignores {_gap(unheeded)}."))
    return usable, warnings


def usable_model(name: str, config: Config, env: Mapping[str, str]) -> str | None:
    try:
        models.resolve(config, env, name)
    except WirecodeError as error:
        if error.code == "UNKNOWN_MODEL":
            family = name.lower()
            alike = (alias for alias, each in config.models.items() if family in each.model.lower())
            exact = (alias for alias, each in config.models.items() if each.model == name)
            return next(alike if family in FAMILIES else exact, None)
    return name  # any other mistake in it is the configuration's, and is reported there


def _is_tool(name: str, tools: Collection[str]) -> bool:
    """A server's tools are only known once it runs, so any name for one is believed."""
    glob = name.lower()
    return glob.startswith("mcp__") or any(fnmatchcase(tool.lower(), glob) for tool in tools)


def _gap(users: Mapping[str, list[str]]) -> str:
    profiles = list(dict.fromkeys(name for names in users.values() for name in names))
    noun = "profile" if len(profiles) == 1 else "profiles"
    return f"{_some(list(users))} in the agent {noun} {_some(profiles)}"


def _some(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
