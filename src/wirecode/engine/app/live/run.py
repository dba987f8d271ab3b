"""One run of the live checks."""

import asyncio
from collections.abc import AsyncGenerator, Mapping

import msgspec

from wirecode.core.views import LivePlan, LiveResult, Options
from wirecode.engine.app.live.checks import CACHE_TRIES, CACHED_TOKENS, CHECKS, Failed, Verdict
from wirecode.engine.app.live.sender import Sender
from wirecode.engine.services.models import Models
from wirecode.engine.services.workspace import Workspace, open_workspace
from wirecode.llm import prices
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Usage

# Of a run in which nothing comes from the cache, and the model thinks a little.
EXPECTED = Usage(input=CACHE_TRIES * CACHED_TOKENS + 3000, output=1500)


async def run(
    home: str, env: Mapping[str, str], cwd: str, options: Options
) -> AsyncGenerator[LivePlan | LiveResult]:
    """The plan, for which nothing is spent, and then each check's result as it is asked for."""
    workspace = await open_workspace(home, env, cwd)
    models = Models(workspace)
    try:
        model = await models.resolve(options.model, options.base_url, options.effort)
        yield LivePlan(
            model=model.alias,
            type=model.type,
            server=workspace.redact(model.base_url.partition("?")[0]),
            checks=list(CHECKS),
            tokens=EXPECTED.input + EXPECTED.output,
            cost=prices.price(model, EXPECTED),
        )
        sender = Sender(models, model)
        reachable = True
        for name in CHECKS:
            if not reachable:
                yield LiveResult(check=name, level="skipped", text="the first request failed")
                continue
            result = await _result(name, sender)
            reachable = name != "text" or result.exchanges[-1].error is None
            yield _without_keys(result, workspace)
    finally:
        await models.close()
        await workspace.close()


async def _result(name: str, sender: Sender) -> LiveResult:
    clock = asyncio.get_running_loop().time
    began = clock()
    sender.exchanges = []
    sender.notes = []
    verdict: Verdict
    try:
        verdict = await CHECKS[name](sender)
    except (Failed, ProviderError) as error:
        verdict = "problem", str(error)
    seconds = clock() - began
    usage = sum((each.usage for each in sender.exchanges), Usage())
    return LiveResult(
        check=name,
        level=verdict[0],
        text=verdict[1],
        notes=list(dict.fromkeys(sender.notes)),
        seconds=seconds,
        usage=usage,
        cost=prices.price(sender.model, usage),
        exchanges=sender.exchanges,
    )


def _without_keys(result: LiveResult, workspace: Workspace) -> LiveResult:
    def redact(value: object) -> object:
        match value:
            case str():
                return workspace.redact(value)
            case list() | tuple():
                return [redact(each) for each in value]
            case dict():
                return {key: redact(each) for key, each in value.items()}
        return value

    return msgspec.convert(redact(msgspec.to_builtins(result)), LiveResult)
