"""Which of the tools in the tables a model is offered, and how much of each it is shown."""

from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from wirecode.config.profiles import Profile
from wirecode.config.schema import Config
from wirecode.llm.messages import ToolSpec
from wirecode.tools import table
from wirecode.tools.base import Tool
from wirecode.tools.entry import Offer, ToolEntry


def allowed_by(lineage: Sequence[Profile], config: Config) -> Callable[[str], bool]:
    """A test of any tool's name against the profiles and the `[tools]` table."""
    enabled, disabled = config.tools.enabled, config.tools.disabled
    return lambda name: (
        all(profile.allows(name) for profile in lineage)
        and (not enabled or any(fnmatchcase(name, pattern) for pattern in enabled))
        and not any(fnmatchcase(name, pattern) for pattern in disabled)
    )


def chosen(entries: Iterable[ToolEntry], offer: Offer, named_by_user: bool) -> list[ToolEntry]:
    """Those of the allowed `entries` that can work now. A small model gets only plain ones."""
    small = offer.model.small
    offered = offer.own.tool_names
    found = [
        entry
        for entry in entries
        if not (entry.main_only and offer.depth)
        and (entry.plain or entry.rare or named_by_user or not small)
        and entry.works(offer)
        # A tool that was offered stays: taking it away would lose the provider's cache.
        and (entry.name in offered or entry.useful(offer))
    ]
    if small:
        return found
    familiar = table.trained_on(offer.model.name, [entry.name for entry in found])
    return found + [entry for entry in familiar if entry.name not in offer.config.tools.disabled]


def on_offer(
    entries: Sequence[ToolEntry],
    card_of: Callable[[ToolEntry], table.Card],
    *,
    small: bool,
    sandbox: bool,
    named: Collection[str],
) -> list[Tool]:
    """The tools of a request. One stands for all the rare ones that the user has not `named`."""
    rare = [entry for entry in entries if entry.rare and entry.name not in named]
    tools = [
        as_shown(entry, card_of(entry), small=small, sandbox=sandbox)
        for entry in entries
        if entry not in rare
    ]
    if rare and not small:
        from wirecode.tools.rare import standing_for

        tools.append(standing_for(rare))
    return tools


def as_shown(entry: ToolEntry, card: table.Card, *, small: bool, sandbox: bool) -> Tool:
    tool = table.from_card(entry, card)
    names = tool.spec.parameters["properties"]
    if small and entry.plain:
        spec = _showing(tool.spec, entry.plain.parameters)
        return replace(tool, spec=replace(spec, description=entry.plain.description))
    if not sandbox and "unsandboxed" in names:
        return replace(tool, spec=_showing(tool.spec, names.keys() - {"unsandboxed"}))
    return tool


def _showing(spec: ToolSpec, names: Collection[str]) -> ToolSpec:
    """`spec` with only these parameters. The tool still accepts the others."""
    shown = {name: shape for name, shape in spec.parameters["properties"].items() if name in names}
    return replace(spec, parameters=spec.parameters | {"properties": shown})
