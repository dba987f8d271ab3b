"""What a listening client is sent: the live feed, and the log wherever it has fallen behind."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from itertools import islice, takewhile

from wirecode.core import codec, projection
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.events import CaughtUp
from wirecode.core.items import AnyItem, Page
from wirecode.core.text import to_json
from wirecode.core.transcript import Transcript, page
from wirecode.engine.services.clients import Clients
from wirecode.engine.services.feed import Feed, item_lines
from wirecode.engine.services.log import SessionLog

BATCH = 500


class Streams:
    """The log is read off the event loop, and only up to a `seq` that was fixed beforehand.

    So the past and the live feed meet without a gap or an overlap, and no client slows a turn.
    """

    def __init__(self, *, log: SessionLog, feed: Feed, clients: Clients) -> None:
        self._log = log
        self._feed = feed
        self._clients = clients
        self._closed = False
        self._paged: dict[tuple[str, int], list[AnyItem]] = {}  # what a client is paging through

    async def listen(
        self,
        name: str,
        after: int,
        items: int | None,
        *,
        records: bool = True,
        progress: bool = True,
    ) -> AsyncGenerator[list[bytes], None]:
        """Every record past `after` exactly once and in order, among the transient events."""
        client = self._clients.add(
            name, wants_items=items is not None, wants_records=records, wants_progress=progress
        )
        try:
            self._feed.repeat_unheard()
            latest = self._log.seq
            if items is not None:
                yield item_lines(await self._first_items(after, latest, items))
            async for batch in self._records(after, latest):
                yield batch
            yield [to_json(CaughtUp(latest))]
            while True:
                client.woken.clear()
                sent, latest = latest, self._log.seq
                if client.behind:
                    client.drop_events()
                    async for batch in self._missed(sent, latest, client.wants_items):
                        yield batch
                elif not records and latest > sent:
                    yield [*client.take(), to_json(CaughtUp(latest))]
                elif lines := client.take():
                    yield lines
                elif self._closed:
                    return
                else:
                    await client.woken.wait()
        finally:
            self._clients.remove(name)

    async def page(self, agent: str, before: str | None, limit: int) -> Page:
        self._check(agent)
        latest = self._log.seq
        unfinished = [item for item in self._unfinished() if item.agent == agent]
        if agent == r.MAIN and before is None:
            cached = await asyncio.to_thread(self._cached_page, unfinished, limit, latest)
            if cached and cached.more:
                return cached
        found = self._paged.get((agent, latest)) or await self._items(agent, latest)
        result = page(_updated(found, unfinished, len(found)), before, limit, latest)
        self._paged = {(agent, latest): found} if before is not None and result.more else {}
        return result

    async def early_page(self, agent: str, before: str | None, limit: int, *, until: int) -> Page:
        """Of the items as they stood at that record, which spares reading the rest of the log."""
        self._check(agent)
        until = min(until, self._log.seq)
        past = await asyncio.to_thread(Transcript, self._log.features, self._logged(until, agent))
        past.states[r.MAIN] = self._log.main  # which knows what was undone later
        return page(past.items(agent), before, limit, until)

    def close(self) -> None:
        self._closed = True
        for client in self._clients:
            client.woken.set()

    def _check(self, agent: str) -> None:
        if agent != r.MAIN and not self._log.has_agent(agent):
            raise WirecodeError("INVALID", f'There is no agent "{agent}".')

    def _cached_page(self, unfinished: list[AnyItem], limit: int, latest: int) -> Page | None:
        """Without reading the whole log. Unless it has `more`, the cache held too few items."""
        from wirecode.journal import snapshot

        if not (end := snapshot.latest_items(self._log.folder, self._log.features, latest)):
            return None
        found = end.items(r.MAIN)
        newer = [item for item in unfinished if item.seq > end.since]
        return page(_updated(found, newer, len(found)), None, limit, latest)

    async def _first_items(self, after: int, latest: int, count: int) -> list[AnyItem]:
        """The latest `count`, the unfinished ones, and those that have changed since `after`."""
        unfinished = self._unfinished()
        missed = after < latest
        logged = await self._items(None if missed else r.MAIN, latest) if count or missed else []
        kept = [item for item in logged if not item.undone]
        past = [item for item in kept if item.agent == r.MAIN][-count:] if count else []
        wanted = past + [item for item in kept if item.updated > after]
        return _updated(wanted, unfinished, len(wanted))

    def _unfinished(self) -> list[AnyItem]:
        states = self._log.loaded.items()
        found = (item for agent, state in states for item in projection.unfinished(agent, state))
        return [self._feed.fill(item) for item in found]

    def _logged(self, latest: int, agent: str | None = None) -> Iterator[r.Record]:
        from wirecode.journal import reader

        records = reader.merged(self._log.folder, None if agent is None else {r.MAIN, agent})
        return takewhile(lambda record: record.seq <= latest, records)

    async def _items(self, agent: str | None, latest: int) -> list[AnyItem]:
        def read() -> list[AnyItem]:
            return Transcript(self._log.features, self._logged(latest, agent)).items(agent)

        return await asyncio.to_thread(read)

    async def _records(self, after: int, latest: int) -> AsyncGenerator[list[bytes], None]:
        if after >= latest:
            return
        lines = (codec.encode(record) for record in self._logged(latest) if record.seq > after)
        while batch := await asyncio.to_thread(lambda: list(islice(lines, BATCH))):
            yield batch

    async def _missed(
        self, after: int, latest: int, wants_items: bool
    ) -> AsyncGenerator[list[bytes], None]:
        if wants_items:
            unfinished = self._unfinished()
            changed = [item for item in await self._items(None, latest) if item.updated > after]
            yield item_lines(_updated(changed, unfinished, len(changed)))
        async for batch in self._records(after, latest):
            yield batch
        yield [to_json(CaughtUp(latest))]


def _updated(logged: list[AnyItem], unfinished: list[AnyItem], last: int) -> list[AnyItem]:
    """The `last` of the logged items and all unfinished ones, those with what has streamed."""
    by_id = {item.id: item for item in logged[max(len(logged) - last, 0) :]}
    by_id.update((item.id, item) for item in unfinished)
    return sorted(by_id.values(), key=lambda item: item.seq)
