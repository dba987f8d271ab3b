"""A question on the side. The model sees the conversation, and the conversation never sees it."""

import asyncio
from functools import partial

from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.history import history, message_tokens, reminder
from wirecode.core.state import State
from wirecode.core.steps import spent_budget
from wirecode.engine.agent.agent import Agent
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.models import Models
from wirecode.journal.files import load_blob
from wirecode.llm import prices
from wirecode.llm.encoder import Encoder
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Message, Reply, Text, Usage
from wirecode.llm.model import Model

BRIEFING = (
    "The user has a question on the side. Your work goes on elsewhere, and will not see this. "
    "Answer briefly from what you know. Call no tool, and promise no action."
)
STILL_OPEN = "This call has not finished yet."
NO_TOOLS = "No tool can run for a side question. Answer in words."
TRIES = 2  # for a model that calls a tool all the same


class SideQuestions:
    """A request has the agent's own prompt and tools, so that the provider's cache serves it.

    Only what it cost is logged.
    """

    def __init__(self, agent: Agent, log: SessionLog, models: Models) -> None:
        self._agent = agent
        self._state = agent.state
        self._log = log
        self._models = models

    async def ask(self, question: str) -> str:
        if self._state.setup.model is None:
            raise WirecodeError("NO_MODEL", "No model is set up yet.")
        if not self._state.setup.system:
            await self._agent.surveyor.log_tools()
        setup = replace(self._state.setup)
        assert setup.model
        opening = setup.model, setup.system, setup.tools, setup.cache_key
        encoder = Encoder(*opening, partial(load_blob, self._log.folder), lessons=setup.lessons)
        messages, stale = _so_far(self._state)
        added = [Message("user", (*reminder(BRIEFING).content, Text(question)))]
        for _ in range(TRIES):
            room = self._state.window - self._state.tokens - sum(map(message_tokens, added))
            body = encoder.body([*messages, *added], stale, room, answer_only=True)
            answer = (await self._send(setup.model, body)).message
            if not answer.calls:
                break
            added += [answer, *(_result(call.id, NO_TOOLS) for call in answer.calls)]
        if not answer.text.strip():
            raise WirecodeError("INVALID", "The model gave no answer in words. Ask it in a prompt.")
        return answer.text

    async def _send(self, model: Model, body: bytes) -> Reply:
        if budget := spent_budget(self._state.ledger.limits, self._log.spending()):
            raise WirecodeError("BUDGET", f"The session has used its budget of {budget}.")
        if prices_loaded := self._models.load_prices(model):
            await asyncio.shield(prices_loaded)
        counted: list[Usage | None] = [None]
        try:
            reply = await self._models.generate(
                model,
                body,
                lambda kind, text: None,
                on_usage=counted.append,
                on_progress=lambda: None,
                answer_within_s=None,
            )
            counted.append(reply.usage)
            return reply
        except ProviderError as error:
            counted.append(error.usage)
            raise WirecodeError(f"PROVIDER_{error.kind.upper()}", str(error)) from None
        finally:
            if usage := counted[-1]:
                cost = prices.price(model, usage)
                self._agent.driver.append(r.UsageRecord(model.alias, usage, cost, aside=True))


def _so_far(state: State) -> tuple[list[Message], int]:
    """The history, in which a call that has no result yet is not taken for an interrupted one."""
    messages, stale = history(state)
    for at, call in enumerate(state.calls.values(), len(messages) - len(state.calls)):
        messages[at] = call.result or _result(call.call.id, STILL_OPEN)
    return messages, stale


def _result(call_id: str, text: str) -> Message:
    return Message("tool", (Text(text),), call_id=call_id)
