"""One attempt at a model request, built from the state alone."""

import asyncio
from collections.abc import Callable

from wirecode.core import effects as e
from wirecode.core import events
from wirecode.core import records as r
from wirecode.core.state import State
from wirecode.engine.driver import Work
from wirecode.engine.providers import Providers
from wirecode.journal.requests import Bodies, digest
from wirecode.llm import prices
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model

BYTES_PER_TOKEN_WHEN_CUT = 12  # no tokeniser comes near this on text that it really read


class Requester:
    """Sends one agent's requests. It warns of a server that cuts prompts at most once."""

    def __init__(
        self,
        agent: str,
        state: State,
        folder: str,
        providers: Providers,
        emit: Callable[[r.Event], None],
        append: Callable[[r.Record], None],
    ) -> None:
        self._agent = agent
        self._state = state
        self._bodies = Bodies(folder)
        self._providers = providers
        self._emit = emit
        self._append = append
        self._warned = False

    def request(self, streamed: list[str]) -> Work:
        """Take the request from the state now, while that is still the state at `step.begin`."""
        model, turn = self._state.ledger.model, self._state.turn
        assert model and turn
        return self._send(
            model, self._bodies.prepare(self._state), None if turn.compaction else streamed
        )

    async def _send(
        self, model: Model, build: Callable[[], bytes], streamed: list[str] | None
    ) -> e.Outcome:
        def on_delta(kind: str, text: str) -> None:
            if streamed is None:
                return  # a summary is not an answer
            if kind == "text":
                streamed.append(text)
            self._emit(_DELTAS[kind](text, agent=self._agent))

        body = build()
        priced = self._providers.load_prices(model)
        try:
            reply = await self._providers.generate(model, body, on_delta)
        except ProviderError as error:
            return e.Refused(error, await self._usage(model, error.usage, body, priced))
        if reply.usage and streamed is not None:
            self._notice_silent_cut(model, reply.usage, body)
        return e.Replied(reply, await self._usage(model, reply.usage or Usage(), body, priced))

    async def _usage(
        self, model: Model, usage: Usage | None, body: bytes, priced: asyncio.Future[None] | None
    ) -> r.UsageRecord | None:
        if usage is None:
            return None
        if priced:
            await asyncio.shield(priced)
        return r.UsageRecord(model.alias, usage, prices.price(model, usage), digest(body))

    def _notice_silent_cut(self, model: Model, usage: Usage, body: bytes) -> None:
        """Some servers drop what does not fit their window, and report no error."""
        far_below = 0 < usage.input * BYTES_PER_TOKEN_WHEN_CUT < len(body)
        if self._warned or not far_below or usage.input < 1000 or b"base64" in body:
            return
        self._warned = True
        text = (
            f"{model.alias} counted only {usage.input:,} tokens in a request of {len(body):,} "
            "bytes, so it may be cutting the prompt. Check the server's context size."
        )
        self._emit(events.Notice(text))
        if model.cuts_silently:
            self._append(r.WindowLearned(usage.input))


_DELTAS: dict[str, Callable[..., r.Event]] = {
    "text": events.AssistantDelta,
    "think": events.ThinkingDelta,
    "call": events.CallDelta,
}
