"""Reading an open session's configuration, instructions, skills, plugins and features again."""

from collections.abc import Sequence

from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.engine.app.preparing import prepared
from wirecode.engine.feature import Feature
from wirecode.engine.services.library import load_library
from wirecode.engine.services.rulebook import open_rules
from wirecode.engine.services.workspace import open_workspace
from wirecode.engine.session.session import Session


async def reload(session: Session, features: Sequence[Feature]) -> list[str]:
    """Returns the warnings. After an error, the session is as it was."""
    async with session.queue.order:
        state = session.log.main
        if state.turn or session.main.driver.busy or session.has_subagents:
            raise WirecodeError("BUSY", "/reload has to wait until no agent is at work.")
        workspace = session.around.workspace
        fresh = await open_workspace(
            workspace.home,
            workspace.env,
            workspace.local_cwd,
            state.setup.ssh,
            plugin_dirs=session.around.options.plugin_dirs,
        )
        await fresh.close()
        before = replace(workspace)
        workspace.take_settings(fresh)
        try:
            return await _rebuild(session, features)
        except BaseException:
            workspace.take_settings(before)
            raise


async def _rebuild(session: Session, features: Sequence[Feature]) -> list[str]:
    around = session.around
    workspace = around.workspace
    ledger = session.log.main.ledger
    features = await prepared(features, workspace)
    rules, about_rules = await open_rules(workspace, [t for each in features for t in each.tools])
    await rules.add(allow=ledger.terms.allow, deny=ledger.terms.deny, host=workspace.host)
    library = await load_library(workspace, rules, around.options.skills_dirs)
    earlier = session.replace_features(features, library)
    around.targets.rules.become(rules)
    around.models.reload()
    for runtime in earlier:
        await runtime.close()
    warnings = [*workspace.warnings, *about_rules, *library.warnings]
    warnings += [warning for runtime in session.runtimes for warning in runtime.start()]
    screened = any(runtime.screens_input for runtime in session.runtimes)
    if screened != ledger.limits.screened:
        await session.main.driver.log(r.LimitsUpdate(replace(ledger.limits, screened=screened)))
    return warnings
