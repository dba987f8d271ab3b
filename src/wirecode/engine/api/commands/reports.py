"""Commands that show where the session stands."""

from wirecode import __version__
from wirecode.core.figures import amount, dollars, dotted
from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.llm.messages import Usage

BAR_CELLS = 30  # for a part that is all of the context


async def status(scope: CommandScope, _: str) -> CommandResult:
    now = scope.reports.kernel_status()
    rows = [
        ("Session", dotted(now.id, now.title)),
        ("Model", dotted(now.model, now.effort)),
        ("Mode", dotted(now.mode, *now.badges, "sandbox" if now.sandbox else None)),
        ("Workspace", dotted(now.ssh or now.cwd, *now.add_dirs)),
        ("Context", f"{now.tokens:,} of {now.window:,} tokens"),
        ("Log", now.folder),
    ]
    inventory = await scope.reports.inventory()
    if inventory.loaded:
        rows.append(("Loaded", ", ".join(inventory.loaded)))
    rows += [("Passed over", text) for text in inventory.passed_over]
    return CommandResult(title=f"Wirecode {__version__}", rows=rows)


async def usage(scope: CommandScope, _: str) -> CommandResult:
    now = scope.reports.kernel_status()
    rows = [("total", _spent(now.usage, now.cost))]
    for agent in now.agents:
        rows.append((agent.id, dotted(_spent(agent.usage, agent.cost), agent.profile, agent.model)))
    return CommandResult(title="Tokens used", rows=rows)


def _spent(used: Usage, cost: float | None) -> str:
    hits = f"{used.cache_read / max(1, used.input):.0%} cache hits"
    return dotted(f"{amount(used.input)} in", hits, f"{amount(used.output)} out", dollars(cost))


async def context(scope: CommandScope, _: str) -> CommandResult:
    sizes = await scope.reports.context()
    now = scope.reports.kernel_status()
    # The parts are estimates. They are scaled to the provider's count, which the status shows.
    estimate = max(1, sum(sizes.values()))
    total = now.tokens or estimate
    rows = []
    for name, size in sizes.items():
        share = size / estimate
        rows.append((name, f"{'━' * round(BAR_CELLS * share)} {amount(round(share * total))}"))
    title = f"Context: about {amount(total)} of {amount(now.window)} tokens"
    return CommandResult(title=title, rows=rows)
