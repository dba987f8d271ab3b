"""The features as they are in one workspace."""

from collections.abc import Sequence

from wirecode.engine.feature import Feature
from wirecode.engine.services.workspace import Workspace
from wirecode.tools.builtin import BY_NAME


async def prepared(features: Sequence[Feature], workspace: Workspace) -> list[Feature]:
    taken = {*BY_NAME, *(tool.name for feature in features for tool in feature.tools)}
    return [await each.prepare(workspace, taken) if each.prepare else each for each in features]
