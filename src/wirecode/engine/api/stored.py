"""Reading stored sessions, open or closed. Nothing here takes a lock or loads a configuration."""

import asyncio
import os
from collections.abc import Callable

from wirecode.core import records as r
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.core.fold import replay
from wirecode.core.items import AnyItem, Page
from wirecode.core.logic import Features
from wirecode.core.text import counted
from wirecode.core.transcript import Transcript, page
from wirecode.engine.api.served import served
from wirecode.journal import catalog, layout, reader
from wirecode.journal.requests import digest, rebuild
from wirecode.llm.messages import Usage


class StoredApi:
    """Keeps nothing between calls, and reads logs off the event loop."""

    def __init__(
        self, *, home: str, cwd: str, find_folder: Callable[[str], str], features: Features
    ) -> None:
        self._home = home
        self._cwd = cwd
        self._find_folder = find_folder
        self._features = features

    @served
    async def find_session(self, id: str) -> str:
        return os.path.basename(self._find_folder(id))

    @served
    async def describe_session(self, id: str) -> views.SessionFacts:
        return await asyncio.to_thread(_describe, self._find_folder(id))

    @served
    async def session_items(self, id: str, *, agent: str) -> list[AnyItem]:
        records = reader.merged(self._folder_with(id, agent), {r.MAIN, agent})
        return await asyncio.to_thread(lambda: Transcript(self._features, records).items(agent))

    @served
    async def session_page(self, id: str, *, agent: str, before: str | None, limit: int) -> Page:
        items = await self.session_items(id, agent=agent)
        return page(items, before, limit, max((item.updated for item in items), default=0))

    @served
    async def search_sessions(
        self, text: str, *, everywhere: bool, limit: int | None
    ) -> tuple[list[views.SearchHit], list[str]]:
        from wirecode.journal.search import search

        hits: list[views.SearchHit] = []
        warnings = []
        sessions = catalog.sessions(self._home, None if everywhere else self._cwd, self._features)
        for info in await asyncio.to_thread(list, sessions):
            try:
                hits += await asyncio.to_thread(search, info.session_dir, text, self._features)
            except WirecodeError as error:
                warnings.append(str(error))
            if limit is not None and len(hits) >= limit:
                break
        return hits[:limit], warnings

    @served
    async def verify_session(self, id: str) -> views.Verification:
        from wirecode.journal.verify import verify

        report = await asyncio.to_thread(verify, self._find_folder(id))
        return views.Verification(
            records=report.records,
            requests=report.requests,
            problems=report.problems,
            warnings=report.warnings,
        )

    @served
    async def session_request(
        self, id: str, *, agent: str, step: int | None
    ) -> views.RebuiltRequest:
        return await asyncio.to_thread(_request, self._folder_with(id, agent), agent, step)

    def _folder_with(self, id: str, agent: str) -> str:
        folder = self._find_folder(id)
        if agent not in (known := layout.agents(folder)):
            message = f'There is no agent "{agent}" (agents: {", ".join(known)}).'
            raise WirecodeError("INVALID", message)
        return folder


def _describe(folder: str) -> views.SessionFacts:
    states = {agent: replay(reader.Log(folder, agent)) for agent in layout.agents(folder)}
    main = states[r.MAIN]
    ledgers = [state.ledger for state in states.values()]
    costs = [ledger.cost for ledger in ledgers if ledger.cost is not None]
    return views.SessionFacts(
        id=os.path.basename(folder),
        title=main.ledger.title,
        source=main.ledger.source,
        cwd=main.setup.cwd,
        ssh=main.setup.ssh,
        model=main.setup.model.alias if main.setup.model else "",
        usage=sum((ledger.usage for ledger in ledgers), Usage()),
        cost=sum(costs) if costs else None,
        subagents=[agent for agent in states if agent != r.MAIN],
    )


def _request(folder: str, agent: str, step: int | None) -> views.RebuiltRequest:
    records = list(reader.Log(folder, agent))
    steps = sum(isinstance(record, r.StepBegin) for record in records)
    step = steps if step is None else step
    if not 0 < step <= steps:
        message = f"There is no step {step}: the log has {counted(steps, 'request')}."
        raise WirecodeError("INVALID", message)
    request = next(rebuild(folder, records, step))
    return views.RebuiltRequest(request.body, digest(request.body), request.logged or None)
