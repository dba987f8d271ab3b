"""One attempt at a model request, built from the state alone."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from functools import partial

from msgspec.structs import replace

from wirecode.core import effects as e
from wirecode.core import events, retries
from wirecode.core import records as r
from wirecode.core.figures import span
from wirecode.core.state import State, StateView
from wirecode.engine.agent.silence import Silence
from wirecode.engine.feature import AgentRef, Runtime
from wirecode.engine.services.driver import Performance, Progress
from wirecode.engine.services.feed import Feed
from wirecode.engine.services.models import Models
from wirecode.journal.requests import Bodies
from wirecode.llm import prices
from wirecode.llm.errors import ProviderError
from wirecode.llm.lessons import Lesson
from wirecode.llm.messages import Body, Reply, ToolCall, Usage
from wirecode.llm.model import Model
from wirecode.tools.base import Tool

BYTES_PER_TOKEN_WHEN_CUT = 12  # no tokeniser comes near this on text that it really read
ANSWER_WITHIN_S: float = 50  # for a server to take a request, while another model could
CHANGED_OVER = "wrote a tool call as text, so its replies are constrained from now on."
_DELTAS: dict[str, Callable[..., r.Event]] = {
    "text": events.AssistantDelta,
    "think": events.ThinkingDelta,
    "call": events.CallDelta,
}


class Requests:
    """Sends one request for each `step.begin`. It remembers only which warnings it has given."""

    def __init__(
        self,
        agent: str,
        state: State,
        *,
        bodies: Bodies,
        models: Models,
        feed: Feed,
        runtimes: Sequence[Runtime],
        tools: Callable[[], Mapping[str, Tool]],
        append: Callable[[r.Record], None],
        meanwhile: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._agent = AgentRef(agent, StateView(state))
        self._state = state
        self._bodies = bodies
        self._models = models
        self._feed = feed
        self._runtimes = runtimes
        self._tools = tools
        self._append = append
        self._meanwhile = meanwhile
        self._last_model: Model | None = None
        self._warned_of_cut = False
        self._quiet_turn = 0  # the last one in which a silence was warned of

    def ask(self, progress: Progress) -> Performance:
        """Take the request from the state now, while that is still the state at `step.begin`."""
        model = self._state.setup.model
        turn = self._state.turn
        assert model and turn
        if (last := self._last_model) and last.may_change_over and last.after(model) != last:
            self._feed.notice(f"{model.alias} {CHANGED_OVER}")
        self._last_model = model
        build = self._bodies.prepare(self._state)
        return self._send(model, build, progress, is_answer=turn.compaction is None)

    async def _send(
        self, model: Model, build: Callable[[], Body], progress: Progress, is_answer: bool
    ) -> e.Outcome:
        def on_delta(kind: str, text: str) -> None:
            if is_answer:
                if kind == "text":
                    progress.streamed.append(text)
                self._feed.emit(_DELTAS[kind](text, agent=self._agent.id))

        async def record(usage: Usage) -> r.UsageRecord:
            if prices_loaded:
                await asyncio.shield(prices_loaded)
            return r.UsageRecord(model.alias, usage, prices.price(model, usage), digest=digest)

        for runtime in self._runtimes:
            await runtime.before_request(self._agent)
        body = build()
        digest = self._bodies.latest_digest
        prices_loaded = self._models.load_prices(model)
        counted: list[Usage] = []
        # A server on this machine may first have to load its model.
        hurried = retries.next_model(self._state) and not model.server
        try:
            async with self._place(model):
                with self._meanwhile(), Silence(partial(self._tell_of_silence, model)) as silence:
                    reply = await self._models.generate(
                        model,
                        body,
                        on_delta,
                        on_usage=counted.append,
                        on_progress=silence.heard,
                        answer_within_s=ANSWER_WITHIN_S if hurried else None,
                    )
            usage = await record(reply.usage or Usage())
        except ProviderError as error:
            spent = await record(error.usage) if error.usage else None
            return e.Refused(error, spent, self._lesson(model, error, body))
        except asyncio.CancelledError:
            if counted:  # the provider charges for what it has read, whoever hangs up
                progress.usage = await record(counted[-1])
            raise
        if reply.usage and is_answer:
            self._notice_silent_cut(model, reply.usage, body)
        return e.Replied(self._tidied(reply) if reply.message.calls else reply, usage)

    def _place(self, model: Model) -> AbstractAsyncContextManager[None]:
        """Subagents wait for one another. The main agent, whom the user waits for, never does."""
        if self._agent.id == r.MAIN:
            return nullcontext()
        paces = self._models.paces
        if model.alias not in paces:
            from wirecode.engine.services.pace import Pace

            said = f"{model.alias} is refusing requests, so fewer subagents ask it at once."
            paces[model.alias] = Pace(partial(self._feed.notice, said))
        return paces[model.alias].place()

    def _lesson(self, model: Model, error: ProviderError, body: Body) -> Lesson | None:
        from wirecode.llm.refusals import lesson_from

        setup = self._state.setup
        if setup.model != model:  # it was changed while the request was under way
            return None
        return lesson_from(error, body, setup.lessons, model.options.get("extra_body", {}))

    def _tell_of_silence(self, model: Model, seconds: float | None) -> None:
        if seconds is None:
            self._feed.emit(events.Waiting("", agent=self._agent.id))
            return
        quiet = span(seconds)
        self._feed.emit(events.Waiting(f"{model.alias} (silent for {quiet})", agent=self._agent.id))
        if self._quiet_turn != self._state.ledger.last_turn:
            self._quiet_turn = self._state.ledger.last_turn
            self._feed.notice(f"{model.alias} has sent nothing for {quiet}. Still waiting.")

    def _tidied(self, reply: Reply) -> Reply:
        """What a server mangled in a call is mended before it can enter the history."""
        from wirecode.tools.slips import tidied

        tools = self._tools()
        content = (
            tidied(p, tools) if isinstance(p, ToolCall) else p for p in reply.message.content
        )
        return replace(reply, message=replace(reply.message, content=tuple(content)))

    def _notice_silent_cut(self, model: Model, usage: Usage, body: Body) -> None:
        """Some servers drop what does not fit their window, and report no error."""
        far_below = 0 < usage.input * BYTES_PER_TOKEN_WHEN_CUT < len(body)
        if self._warned_of_cut or not far_below or usage.input < 1000 or b"base64" in body:
            return
        self._warned_of_cut = True
        self._feed.notice(
            f"{model.alias} counted only {usage.input:,} tokens in a request of {len(body):,} "
            "bytes, so it may be cutting the prompt. Check the server's context size."
        )
        if model.cuts_silently:
            self._append(r.WindowLearned(usage.input))
