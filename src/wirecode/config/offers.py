"""The models that a user could pick: those configured, those that servers list, the catalogue's."""

import asyncio
from contextlib import suppress

from wirecode.config import models
from wirecode.config.endpoints import preset_for
from wirecode.config.keys import Env
from wirecode.config.model_names import choices
from wirecode.config.schema import Config, Provider
from wirecode.core.errors import WirecodeError
from wirecode.core.views import ModelInfo, ModelList
from wirecode.llm import catalogue, listing, local, prices
from wirecode.llm.client import ModelClient
from wirecode.llm.errors import ProviderError
from wirecode.llm.listing import Listed
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model
from wirecode.llm.presets import PRESETS, offers_of

_SAMPLE = 1000  # tokens: few enough to stay in the first tier of any price


async def search(config: Config, env: Env, client: ModelClient, text: str) -> ModelList:
    """Those whose name has every word of `text`, the configured ones first.

    Providers that are not set up are included when there is a `text`, or no other model.
    """
    words = text.lower().split()
    chosen = choices(config, env)
    ready = _set_up(config, env, chosen, words)
    asked = (_ask(config, env, client, provider, searching=bool(words)) for provider in ready)
    answers = dict(zip(ready, await asyncio.gather(*asked), strict=True))
    listed = {
        f"{provider}/{each.name}": each for provider in ready for each in answers[provider][0]
    }
    names = [name for name in dict.fromkeys([*chosen, *listed]) if _has(config, name, words)]

    def rows() -> list[ModelInfo]:
        found = [_usable(config, env, name, listed.get(name)) for name in names]
        return found + _others(ready, words) if words or not found else found

    problems = [f"{name}: {problem}" for name, (_, problem) in answers.items() if problem]
    return ModelList(await asyncio.to_thread(rows), problems)  # the price table is slow to load


def _has(config: Config, name: str, words: list[str]) -> bool:
    entry = config.models.get(name)
    searched = f"{name} {entry.provider}/{entry.model}" if entry else name
    return all(word in searched.lower() for word in words)


def _provider_of(config: Config, name: str) -> str:
    return config.models[name].provider if name in config.models else name.partition("/")[0]


def _set_up(config: Config, env: Env, chosen: list[str], words: list[str]) -> list[str]:
    """The providers to ask. One that needs no key is also asked when the user names it."""
    named = [word.partition("/")[0] for word in words]
    keyless = [
        name
        for name, preset in PRESETS.items()
        if (preset.cloud and any(env.get(each) for each in preset.key_vars))
        or (preset.local and name in named)
    ]
    used = [_provider_of(config, name) for name in chosen]
    names = [*used, *config.providers, *models.local_servers(config, env), *keyless]
    return [name for name in dict.fromkeys(names) if name in config.providers or name in PRESETS]


async def _ask(
    config: Config, env: Env, client: ModelClient, provider: str, *, searching: bool
) -> tuple[list[Listed], str | None]:
    """A provider's models, and why its server could not be asked if it could not."""
    preset = preset_for(provider, config.providers.get(provider, Provider()))
    known = [Listed(name=name) for name in catalogue.offered_by(offers_of(preset))]
    try:
        model, access = models.resolve(config, env, f"{provider}/any")
    except WirecodeError as error:
        return [], str(error).removeprefix(f"{provider}/any: ")
    if model.server:
        names = await local.running(client, {provider: (model, access)})
        return [Listed(name=name.removeprefix(f"{provider}/")) for name in names], None
    if not (model.cloud or model.base_url == preset.base_url):
        known = []  # a gateway need not have the vendor's models
    try:
        listed = await listing.ask(client, model, access) or known
    except ProviderError as error:
        return known, f"its list of models could not be read: {error}"
    if searching and not (listed or model.options.get("subscription")):
        return [], f"its server lists no models, so name the one you want as {provider}/NAME"
    return listed, None


def _usable(config: Config, env: Env, name: str, listed: Listed | None) -> ModelInfo:
    provider = _provider_of(config, name)
    try:
        model, _ = models.resolve(config, env, name)
    except WirecodeError as error:
        return ModelInfo(name=name, provider=provider, problem=str(error))
    entry = config.models.get(name)
    is_given = entry is not None and (entry.max_context_size or entry.max_input_size)
    is_known = not model.server and catalogue.describe(model.name).window
    window = listed.window if listed and not is_given else None
    if window is None and (is_given or is_known):
        window = model.window
    price = listed.price if listed and "price" not in model.options else None
    return ModelInfo(name=name, provider=provider, window=window, price=price or _price(model))


def _price(model: Model) -> tuple[float, float] | None:
    """What the session's own accounts would charge, per million tokens in and out."""
    read = prices.price(model, Usage(input=_SAMPLE))
    written = prices.price(model, Usage(output=_SAMPLE))
    if read is None or written is None:
        return None
    return round(read * 1e6 / _SAMPLE, 4), round(written * 1e6 / _SAMPLE, 4)


def _others(ready: list[str], words: list[str]) -> list[ModelInfo]:
    """From presets that are not set up: the matches, or without words each one's default."""
    found = []
    for provider, preset in PRESETS.items():
        if provider in ready or provider == "moonshot":  # another name for "kimi"
            continue
        for name, facts in catalogue.offered_by(offers_of(preset)).items():
            full = f"{provider}/{name}"
            if not (_has(Config(), full, words) if words else name == preset.default_model):
                continue
            price = None
            with suppress(KeyError):
                price = facts.price["input"], facts.price["output"]
            needs = "its cloud's credentials" if preset.cloud else preset.key_vars[0]
            found.append(
                ModelInfo(
                    name=full,
                    provider=provider,
                    window=facts.window,
                    price=price,
                    problem=f"needs {needs}",
                )
            )
    return found
