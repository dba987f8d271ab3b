"""What a tool is handed for one call."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count

from wirecode.config.profiles import Profile
from wirecode.core import effects as e
from wirecode.core import events
from wirecode.core import records as r
from wirecode.core.state import StateView
from wirecode.core.text import clean
from wirecode.engine.agent.shared import Shared
from wirecode.engine.services.driver import Progress
from wirecode.engine.services.targets import ToolTarget
from wirecode.journal.files import store_blob
from wirecode.llm.messages import Media
from wirecode.permissions import scratch
from wirecode.tools.base import Context
from wirecode.tools.ports import Services

KEPT_PROGRESS = 16_000  # characters of live output that survive a cancel
_OVERDRAWN = re.compile(r"(?m)^[^\n]*\r(?=[^\r\n])")  # the earlier frames of a progress bar


class Contexts:
    """Has no state of its own: a context reads the agent's state as it is at each use."""

    def __init__(
        self,
        agent: str,
        lineage: Sequence[Profile],
        shared: Shared,
        *,
        target: Callable[[], Awaitable[ToolTarget]],
        profiles: Mapping[str, Profile],
        before_writing: Callable[[str, Sequence[str]], Awaitable[None]],
    ) -> None:
        self._agent = agent
        self._lineage = lineage
        self._shared = shared
        self._state = shared.log.state(agent)
        self._target = target
        self._profiles = profiles
        self._before_writing = before_writing

    async def make(self, call_id: str, progress: Progress) -> Context:
        shared = self._shared
        workspace = shared.workspace
        target = await self._target()
        call = self._state.calls.get(call_id)
        if call and call.phase != "running" and target.scratch in call.call.arguments:
            await scratch.make(target.host, target.scratch)
        workers = shared.workers()
        return Context(
            call_id=call_id,
            cwd=target.cwd,
            host=shared.with_buffers(target.host),
            bare_host=workspace.host,
            local=workspace.local,
            spool=shared.targets.spool,
            config=workspace.config,
            state=StateView(self._state),
            env=workspace.child_env,
            progress=partial(self._report, call_id, progress),
            hidden=target.policy.hidden,
            redact=workspace.redact,
            store=self.store,
            ask=partial(self._ask, call_id, count()),
            background=partial(workers.tasks.adopt, self._agent),
            detach=lambda: shared.changes.until(lambda: call and call.detached),
            services=Services(
                agent=self._agent,
                attended="approvals" in shared.audience.attending(self._agent),
                delegate=partial(workers.delegate, self._agent, self._lineage, call_id),
                assemble=partial(workers.assemble, self._agent, self._lineage, call_id),
                before_writing=partial(self._before_writing, call_id),
                profiles=self._profiles,
                tasks=workers.tasks,
                skills=shared.library.skills,
                session=shared.ports(),
            ),
        )

    async def store(self, data: bytes, mime: str = "") -> Media:
        """Keep an image or video by its hash. One without a `mime` is checked and scaled."""
        from wirecode.tools.media import fit

        if not mime:
            data, mime = await asyncio.to_thread(fit, data, self._shared.workspace.config.image)
        model = self._state.setup.model
        url = ""
        if model and model.uploads_video and mime.startswith("video/"):
            url = await self._shared.models.upload_video(model, data, mime)
        return Media(mime, await asyncio.to_thread(store_blob, self._shared.log.folder, data), url)

    def _report(self, call_id: str, progress: Progress, text: str) -> None:
        # Joined first, since a key may be split between two reads.
        so_far = self._shared.workspace.redact("".join(progress.streamed) + clean(text))
        progress.streamed = [_OVERDRAWN.sub("", so_far[-KEPT_PROGRESS:])]
        self._shared.feed.emit(events.ToolProgress(call_id, text, agent=self._agent))

    async def _ask(
        self, call_id: str, numbers: Iterator[int], questions: Sequence[r.Question]
    ) -> Sequence[str] | None:
        # The id depends on the call alone, so after a crash the call finds its question again.
        id = f"{self._agent}/{call_id}/q{next(numbers)}"
        call = self._state.calls[call_id]
        driver = self._shared.drivers[self._agent]

        def is_open() -> bool:
            attended = "questions" in self._shared.audience.attending(self._agent)
            return attended and id not in call.answers

        if is_open() and id not in self._state.asks:
            await driver.log(r.QuestionAsked(id, call_id, tuple(questions)))
        await driver.until(lambda: not is_open())
        if id in self._state.asks:  # whoever was asked has left
            await driver.submit(e.Answer(r.QuestionAnswered(id)))
        return call.answers[id].answers if id in call.answers else None
