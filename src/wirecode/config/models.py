"""From a model's name to all that a request needs: its limits, its options and its access."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wirecode.config.endpoints import (
    access_to,
    check_url,
    endpoint,
    origin,
    preset_for,
    where_key_belongs,
    without_secrets,
)
from wirecode.config.files import line, mistake
from wirecode.config.keys import Env, setting
from wirecode.config.model_names import default_name, find, with_variables
from wirecode.config.schema import Config, LoggedIn, ModelEntry, Provider, ThinkingConfig
from wirecode.core.errors import WirecodeError
from wirecode.llm.catalogue import describe
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import EFFORTS, Access, Model
from wirecode.llm.presets import MODEST_OUTPUT, PRESETS, Preset, offers_of
from wirecode.llm.protocol import spoken_by

if TYPE_CHECKING:
    from wirecode.llm.local import Served

_PINNED = "pinned_url"  # the option that marks an endpoint given with --base-url
_OPTIONS = (  # a model's keys that go to its adapter as they are
    "reasoning_key",
    "adaptive_thinking",
    "off_effort",
    "temperature",
    "top_p",
    "price",
    "extra_body",
    "prompt_cache",
    "stream_usage",
    "finish_optional",
    "small",
    "guided",
)
_OFF = ("false", "0", "no", "off", "none", "null")
# What follows `KIMI_MODEL_`, for any model.
_REQUEST_VARS = {
    "TEMPERATURE": "temperature",
    "TOP_P": "top_p",
    "MAX_COMPLETION_TOKENS": "max_output_size",
}


def resolve(
    config: Config,
    env: Env,
    name: str | None = None,
    *,
    base_url: str | None = None,
    effort: str | None = None,
    served: Served | None = None,
) -> tuple[Model, Access]:
    """The model that `name` stands for: an alias, `provider/model`, or None for the default.

    `served` is what its server said about it, which fills in what the user left open.
    """
    name = name or default_name(config, env)
    entry, provider = find(config, env, name, anything=bool(base_url))
    preset = preset_for(entry.provider, provider)
    if isinstance(provider, LoggedIn) and entry.base_url:
        made_for = provider.login.base_url or preset.base_url
        if origin(entry.base_url) != origin(made_for):
            provider = without_secrets(provider)
    if not base_url:
        entry, preset = where_key_belongs(entry, provider, preset, env=env)
    offers = offers_of(preset)
    preset = _for_model(preset, entry, provider, env=env)
    url = endpoint(entry, provider, preset, env=env)
    if base_url:
        own = url
        url = check_url(base_url, "--base-url")
        if origin(url) != origin(own):  # another server gets none of the provider's secrets
            entry = replace(entry, api_key="")
            provider = without_secrets(provider)
        entry = replace(entry, api_key=setting(env, "WIRECODE_API_KEY") or entry.api_key)
    kind = entry.protocol or provider.type or preset.type
    if not url and not preset.cloud and kind != "vertexai":
        how = f"set providers.{entry.provider}.base_url in config.toml or pass --base-url"
        raise mistake(name, f"has no endpoint; {how}")

    entry = with_variables(entry, env, _REQUEST_VARS)
    if served:
        entry = _as_served(entry, served)
    facts = describe(entry.base_model or entry.model, offers)
    # A local server seldom runs a model with the whole window that it was trained for.
    window = entry.max_context_size or (not preset.local and facts.window) or preset.window
    known = _carried(facts.capabilities, preset, kind)
    implied = ["thinking"] if "always_thinking" in entry.capabilities else []
    capabilities = tuple(dict.fromkeys([*known, *entry.capabilities, *implied]))
    options = preset.options | _options(entry, config.thinking)
    if isinstance(provider, LoggedIn) and provider.refresh_token:
        options["subscription"] = True
    if entry.tool_calls == "constrained":
        options["tool_calls"] = "constrained"
    elif entry.tool_calls == "auto" and served and kind == "openai":
        options["tool_calls"] = served.tool_calls
    if effort is None:
        effort = setting(env, "KIMI_MODEL_THINKING_EFFORT") or None
    model = Model(
        alias=name,
        type=kind,
        name=entry.model,
        base_url=url,
        window=min(window, entry.max_input_size or window),
        max_output=entry.max_output_size or _cap(facts.max_output, preset, url),
        effort=_effort(effort, entry, config.thinking, thinks="thinking" in capabilities),
        capabilities=capabilities,
        options=options | {_PINNED: True} if base_url else options,
        server=preset.server,
        cloud="vertex" if kind == "vertexai" else preset.cloud,
        efforts=tuple(entry.support_efforts) or facts.efforts or preset.efforts,
        quirks=facts.quirks,
    )
    if model.cloud:
        model = _on_its_cloud(model, entry, env={**env, **provider.env})
    if model.constrained and spoken_by(model) != "chat":
        raise mistake(name, 'has tool_calls = "constrained", which needs Chat Completions')
    return model, access_to(model, entry, provider, preset=preset, url=url, env=env)


def check_effort(word: str) -> str:
    """The level that a user typed, as `resolve` takes it."""
    level = word.strip().lower()
    if level not in ("", "on", "none", *EFFORTS):
        problem = f'"{word}" is not a thinking effort; use {", ".join(EFFORTS)}'
        raise WirecodeError("USAGE", line(problem))
    return "off" if level == "none" else level


def restore(
    config: Config, env: Env, logged: Model, *, served: Served | None = None
) -> tuple[Model, Access]:
    """A stored session's model under today's configuration, with its effort and `--base-url`."""
    pinned = logged.base_url if logged.options.get(_PINNED) else None
    # An imported session names only an alias, so its effort is the configured one.
    effort = logged.effort if logged.name or logged.effort else None
    return resolve(config, env, logged.alias, base_url=pinned, effort=effort, served=served)


def local_servers(config: Config, env: Env) -> dict[str, tuple[Model, Access]]:
    """How to reach each local preset's server, by provider, whichever models it has."""
    servers = {}
    for name, preset in PRESETS.items():
        mentioned = name in config.providers or setting(env, preset.base_url_var)
        if not (preset.local and (preset.sought or mentioned)):
            continue
        with suppress(WirecodeError):  # a mistake there is reported when the provider is used
            servers[name] = resolve(config, env, f"{name}/any")
    return servers


def _for_model(preset: Preset, entry: ModelEntry, provider: Provider, env: Env) -> Preset:
    """On a cloud, each maker's SDK has its own variable for the address."""
    if not preset.cloud:
        return preset
    from wirecode.llm.clouds import address_variable

    variable = address_variable(preset.cloud, entry.base_model or entry.model)
    if variable and setting({**env, **provider.env}, variable):
        return replace(preset, base_url_var=variable)
    return preset


def _on_its_cloud(model: Model, entry: ModelEntry, env: Env) -> Model:
    from wirecode.llm.clouds import placed

    try:
        found = placed(model, env)
    except ProviderError as error:
        raise mistake(model.alias, str(error)) from None
    return replace(found, type=entry.protocol or found.type)


def _carried(capabilities: tuple[str, ...], preset: Preset, kind: str) -> list[str]:
    """Those of a model's capabilities that reach it by this route."""
    lost = set() if kind in ("kimi", "google-genai", "vertexai") else {"video_in"}
    if preset.local:  # whose server says whether it has loaded the part that sees
        lost.add("image_in")
    return [each for each in capabilities if each not in lost]


def _cap(limit: int, preset: Preset, url: str) -> int:
    """The output to ask for, from a model whose maker allows `limit`."""
    if preset.local:  # whose server knows best what fits
        return 0
    at_vendor = preset.cloud or origin(url) == origin(preset.base_url)
    if at_vendor or preset.type != "openai":
        return min(limit, preset.max_output or limit)
    return min(limit, MODEST_OUTPUT)


def _as_served(entry: ModelEntry, served: Served) -> ModelEntry:
    # A configured window can only lower the real one: the server would cut what is beyond it.
    window = min(filter(None, (served.window, entry.max_context_size)), default=0)
    guided = entry.guided
    left_to_us = guided is None and entry.tool_calls == "auto" and entry.small is not False
    if left_to_us and served.is_tiny:
        guided = True
    return replace(
        entry,
        max_context_size=window,
        max_output_size=entry.max_output_size or served.max_output,
        capabilities=[*served.capabilities, *entry.capabilities],
        temperature=served.temperature if entry.temperature is None else entry.temperature,
        top_p=served.top_p if entry.top_p is None else entry.top_p,
        guided=guided,
        small=served.is_small(window) if entry.small is None else entry.small,
    )


def _effort(asked: str | None, entry: ModelEntry, thinking: ThinkingConfig, thinks: bool) -> str:
    if asked is not None:
        return asked.strip().lower()
    if not thinks:  # such a model may refuse a request that names an effort
        return ""
    return (thinking.effort or entry.default_effort).lower() if thinking.enabled else "off"


def _options(entry: ModelEntry, thinking: ThinkingConfig) -> dict[str, object]:
    options = {key: getattr(entry, key) for key in _OPTIONS}
    if str(thinking.keep).lower() in _OFF:
        options["thinking_keep"] = False
    return {key: value for key, value in options.items() if value is not None}
