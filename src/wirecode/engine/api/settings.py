"""What a client can change about a session."""

from wirecode.core import records as r
from wirecode.core.actions import Mode
from wirecode.core.text import one_line
from wirecode.core.views import ModelList
from wirecode.engine.agent.agent import Agent
from wirecode.engine.api.served import served
from wirecode.engine.services.audience import Audience
from wirecode.engine.services.models import Models
from wirecode.engine.services.targets import ToolTargets
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.session.agents import Agents


class SettingsApi:
    """Each change is a record, and takes effect by being logged."""

    def __init__(
        self,
        main: Agent,
        *,
        agents: Agents,
        workspace: Workspace,
        models: Models,
        targets: ToolTargets,
        audience: Audience,
    ) -> None:
        self._main = main
        self._agents = agents
        self._workspace = workspace
        self._models = models
        self._targets = targets
        self._audience = audience

    @served
    async def set_model(self, name: str, *, effort: str) -> str:
        state = self._main.state
        self._models.reload()  # the model may be new
        if name or state.setup.chosen is None:
            model = await self._models.resolve(name, effort=effort)
        else:
            model = await self._models.restore(state.setup.chosen, effort)
        changes = self._main.settings(model=model, cwd=state.setup.cwd, limits=state.ledger.limits)
        await self._main.driver.log(*changes)
        return model.alias

    async def find_models(self, text: str) -> ModelList:
        """Those that `set_model` takes, which include the ones of this session's extensions."""
        self._models.reload()
        return await self._models.search(text)

    @served
    async def set_mode(self, mode: Mode) -> None:
        headless = "approvals" not in self._audience.present()
        await self._agents.change_rules(r.SetMode(mode, headless))

    @served
    async def set_title(self, title: str) -> None:
        await self._main.driver.log(r.SessionUpdate(title=one_line(title)))

    @served
    async def add_dir(self, path: str) -> str:
        setup = self._main.state.setup
        folder = await self._workspace.real_folder(path)
        folders = tuple(dict.fromkeys([*setup.add_dirs, folder]))
        await self._targets.get(setup.cwd, folders)  # a sandbox may refuse it
        await self._agents.change_rules(r.ConfigUpdate(add_dirs=folders))
        return folder
