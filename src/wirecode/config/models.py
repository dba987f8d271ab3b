"""From a model's name to its endpoint and credentials. A key goes only to its own endpoint."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wirecode.config.files import line, mistake
from wirecode.config.keys import KIMI_HEADERS, Env, listed_headers
from wirecode.config.load import convert
from wirecode.config.schema import Config, LoggedIn, ModelEntry, Provider, ThinkingConfig
from wirecode.core.errors import WirecodeError
from wirecode.llm.catalogue import describe
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import EFFORTS, Access, Model
from wirecode.llm.presets import MODEST_OUTPUT, PRESETS, Preset, base_url_from, offers_of
from wirecode.llm.protocol import spoken_by
from wirecode.llm.routes import host_of

if TYPE_CHECKING:
    from wirecode.llm.local import Served

CUSTOM = Preset("openai", "")  # a server that we know nothing about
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
)
_OFF = ("false", "0", "no", "off", "none", "null")
# What follows `KIMI_MODEL_`: for the model that they describe, and for any model.
_ENV_MODEL_VARS = {
    "MAX_CONTEXT_SIZE": "max_context_size",
    "MAX_OUTPUT_SIZE": "max_output_size",
    "REASONING_KEY": "reasoning_key",
    "ADAPTIVE_THINKING": "adaptive_thinking",
}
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
    name = name or _default(config, env)
    entry, provider = _find(config, env, name, anything=bool(base_url))
    preset = preset_for(entry.provider, provider)
    if isinstance(provider, LoggedIn) and entry.base_url:
        made_for = provider.login.base_url or preset.base_url
        if _origin(entry.base_url) != _origin(made_for):
            provider = _without_secrets(provider)
    if not base_url:
        entry, preset = _where_key_belongs(entry, provider, preset, env=env)
    offers = offers_of(preset)
    preset = _for_model(preset, entry, provider, env=env)
    url = _endpoint(entry, provider, preset, env=env)
    if base_url:
        own = url
        url = check_url(base_url, "--base-url")
        if _origin(url) != _origin(own):  # another server gets none of the provider's secrets
            entry = replace(entry, api_key="")
            provider = _without_secrets(provider)
        entry = replace(entry, api_key=_setting(env, "WIRECODE_API_KEY") or entry.api_key)
    kind = entry.protocol or provider.type or preset.type
    if not url and not preset.cloud and kind != "vertexai":
        how = f"set providers.{entry.provider}.base_url in config.toml or pass --base-url"
        raise mistake(name, f"has no endpoint; {how}")

    entry = _from_variables(entry, env, _REQUEST_VARS)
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
        effort = _setting(env, "KIMI_MODEL_THINKING_EFFORT") or None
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
    return model, _access(model, entry, provider, preset=preset, url=url, env=env)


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
        mentioned = name in config.providers or _setting(env, preset.base_url_var)
        if not (preset.local and (preset.sought or mentioned)):
            continue
        with suppress(WirecodeError):  # a mistake there is reported when the provider is used
            servers[name] = resolve(config, env, f"{name}/any")
    return servers


def choices(config: Config, env: Env) -> list[str]:
    """Names for a picker, the default first: configured ones, then presets that have a key."""
    names = [*config.models, *_from_logins(config), *_from_keys(env)]
    if config.default_model:
        names.insert(0, config.default_model)
    if name := _setting(env, "KIMI_MODEL_NAME"):
        names.insert(0, f"env/{name}")
    return list(dict.fromkeys(names))


def preset_for(name: str, provider: Provider) -> Preset:
    """The preset with a provider's name; else with its address; else the first of its type."""
    family = (provider.type or "").removesuffix("_responses")
    fitting = [
        preset
        for preset in (PRESETS.get(name), *PRESETS.values())
        if preset and family in ("", preset.type.removesuffix("_responses"))
    ]
    if provider.type and provider.base_url:  # set up by hand, whatever it is called
        fitting = [each for each in fitting if not each.cloud or each.type == "vertexai"]
        fitting = [each for each in fitting if each.sought or not each.local]
    if fitting and fitting[0] is PRESETS.get(name):
        return fitting[0]
    for preset in fitting:
        address = _origin(provider.base_url).replace("//localhost:", "//127.0.0.1:")
        telling = preset.sought or not preset.local  # any program may listen on port 8000
        if address and telling and address == _origin(preset.base_url):
            return preset
    return fitting[0] if family and fitting else CUSTOM


def check_url(url: str, source: str) -> str:
    url = url.strip().rstrip("/")
    if "@" in _origin(url):  # the address is logged, and this message must not quote it
        raise mistake(source, "holds a password; use api_key or custom_headers instead")
    if not re.fullmatch(r"(?i:https?)://[^\s/]\S*", url):
        raise mistake(source, "must be a URL that starts with http:// or https://")
    return url


def _without_secrets(provider: Provider) -> Provider:
    return Provider(
        provider.type,
        first_byte_timeout_s=provider.first_byte_timeout_s,
        idle_timeout_s=provider.idle_timeout_s,
    )


def _where_key_belongs(
    entry: ModelEntry, provider: Provider, preset: Preset, env: Env
) -> tuple[ModelEntry, Preset]:
    """A vendor's plan may have its own host, and keys that show it by how they begin."""
    key = _own_key(entry, provider, preset, env=env) or _setting(env, *preset.key_vars)
    plan = _plan_of(key, preset)
    if plan is None or _endpoint(entry, provider, preset, env=env) != preset.base_url:
        return entry, preset
    name = PRESETS[plan].model_names.get(entry.model, entry.model)
    return replace(entry, model=name), PRESETS[plan]


def _plan_of(key: str, preset: Preset) -> str | None:
    for name, other in PRESETS.items():
        shares = other.key_vars == preset.key_vars
        if shares and other.key_prefix and key.startswith(other.key_prefix):
            return name
    return None


def _for_model(preset: Preset, entry: ModelEntry, provider: Provider, env: Env) -> Preset:
    """On a cloud, each maker's SDK has its own variable for the address."""
    if not preset.cloud:
        return preset
    from wirecode.llm.clouds import address_variable

    variable = address_variable(preset.cloud, entry.base_model or entry.model)
    if variable and _setting({**env, **provider.env}, variable):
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
    at_vendor = preset.cloud or _origin(url) == _origin(preset.base_url)
    if at_vendor or preset.type != "openai":
        return min(limit, preset.max_output or limit)
    return min(limit, MODEST_OUTPUT)


def _as_served(entry: ModelEntry, served: Served) -> ModelEntry:
    # A configured window can only lower the real one: the server would cut what is beyond it.
    window = min(filter(None, (served.window, entry.max_context_size)), default=0)
    return replace(
        entry,
        max_context_size=window,
        max_output_size=entry.max_output_size or served.max_output,
        capabilities=[*served.capabilities, *entry.capabilities],
        temperature=served.temperature if entry.temperature is None else entry.temperature,
        top_p=served.top_p if entry.top_p is None else entry.top_p,
        small=served.is_small(window) if entry.small is None else entry.small,
    )


def _from_variables(entry: ModelEntry, env: Env, variables: Mapping[str, str]) -> ModelEntry:
    for suffix, key in variables.items():
        if value := _setting(env, variable := f"KIMI_MODEL_{suffix}"):
            checked = convert({"provider": "", "model": "", key: value}, ModelEntry, variable)
            entry = replace(entry, **{key: getattr(checked, key)})
    return entry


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


def _default(config: Config, env: Env) -> str:
    if names := choices(config, env):
        return names[0]
    raise WirecodeError(
        "NO_MODEL",
        "no model is set up: set a key such as KIMI_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, "
        "run `wirecode login`, "
        "pass -m provider/model (with --base-url for your own server), or run `wirecode demo`",
    )


def _from_logins(config: Config) -> list[str]:
    return [
        f"{name}/{model}"
        for name, provider in config.providers.items()
        if isinstance(provider, LoggedIn)
        for model in provider.offered
    ]


def _from_keys(env: Env) -> list[str]:
    names: dict[tuple[str, ...], str] = {}  # by their variables, which presets may share
    for name, preset in PRESETS.items():
        if preset.default_model and (key := _setting(env, *preset.key_vars)):
            name = _plan_of(key, preset) or name
            names.setdefault(preset.key_vars, f"{name}/{PRESETS[name].default_model}")
    return list(names.values())


def _find(config: Config, env: Env, name: str, *, anything: bool) -> tuple[ModelEntry, Provider]:
    prefix, _, model = name.partition("/")
    if prefix == "env" and model and model == _setting(env, "KIMI_MODEL_NAME"):
        return _env_model(model, env)
    providers = dict.fromkeys([*config.providers, *PRESETS])
    others = (entry for entry in config.models.values() if name in entry.aliases)
    if entry := config.models.get(name) or next(others, None):
        if entry.provider not in providers:
            defined = ", ".join(config.providers) or "none"
            problem = f'names provider "{entry.provider}", which is not defined'
            raise mistake("config.toml", f"models.{name} {problem} (defined: {defined})")
    elif model and (prefix in providers or (anything and prefix == "custom")):
        entry = ModelEntry(prefix, model)
    elif name in PRESETS and PRESETS[name].default_model:
        entry = ModelEntry(name, PRESETS[name].default_model)
    elif isinstance(login := config.providers.get(name), LoggedIn) and login.offered:
        entry = ModelEntry(name, login.offered[0])
    elif prefix == "chatgpt":
        raise mistake(name, "needs a login; run `wirecode login chatgpt`")
    elif anything:
        return ModelEntry("custom", name), Provider()
    else:
        aliases = f"an alias ({', '.join(config.models)}) or " if config.models else ""
        advice = f"use {aliases}provider/model (providers: {', '.join(providers)})"
        raise WirecodeError("UNKNOWN_MODEL", line(f'model "{name}" is not defined; {advice}'))
    return entry, config.providers.get(entry.provider) or Provider()


def _env_model(name: str, env: Env) -> tuple[ModelEntry, Provider]:
    """The model that the `KIMI_MODEL_*` variables describe."""
    kind = _setting(env, "KIMI_MODEL_PROVIDER_TYPE").lower() or "kimi"
    provider = convert({"type": kind}, Provider, "KIMI_MODEL_PROVIDER_TYPE")
    provider.api_key = _setting(env, "KIMI_MODEL_API_KEY")
    if url := _setting(env, "KIMI_MODEL_BASE_URL"):
        provider.base_url = check_url(url, "KIMI_MODEL_BASE_URL")
    listed = env.get("KIMI_MODEL_CAPABILITIES", "image_in,thinking").lower().replace(",", " ")
    entry = ModelEntry("env", name, max_context_size=262_144, capabilities=listed.split())
    return _from_variables(entry, env, _ENV_MODEL_VARS), provider


def _endpoint(entry: ModelEntry, provider: Provider, preset: Preset, env: Env) -> str:
    if url := entry.base_url or provider.base_url or _address(provider.env, preset):
        return check_url(url, f"config.toml: the base_url of {entry.provider}")
    key = entry.api_key or provider.api_key or _setting(provider.env, *preset.key_vars)
    own = key or provider.api_key_env or provider.api_key_command or provider.custom_headers
    if own and not preset.needs_url:  # which has no address but the user's
        # The shell's base URL belongs with the shell's key, and must not redirect this one.
        env = {name: value for name, value in env.items() if name != preset.base_url_var}
    if url := _address(env, preset):
        return check_url(url, preset.base_url_var)
    return preset.base_url


def _address(env: Env, preset: Preset) -> str:
    value = _setting(env, preset.base_url_var)
    return value and base_url_from(preset.base_url_var, value)


def _own_key(entry: ModelEntry, provider: Provider, preset: Preset, env: Env) -> str:
    """The key that the configuration gives."""
    key = entry.api_key or provider.api_key or _setting(env, provider.api_key_env)
    return (key or _setting(provider.env, *preset.key_vars)).strip()


def _access(
    model: Model, entry: ModelEntry, provider: Provider, *, preset: Preset, url: str, env: Env
) -> Access:
    where = f"providers.{entry.provider}"
    key = _own_key(entry, provider, preset, env=env)
    command = "" if entry.api_key else provider.api_key_command
    # These headers may hold a credential, so they go only where the user set a provider up.
    headers = listed_headers(env, KIMI_HEADERS) if provider.base_url or provider.api_key else {}
    headers |= {k.strip(): v.strip() for k, v in provider.custom_headers.items()}
    # The shell's headers belong with the shell's key, and go only where that would.
    from_shell = not (key or command) and _origin(url) == _shell_origin(preset, env)
    settings = {**env, **provider.env} if from_shell else provider.env
    headers = listed_headers(settings, preset.headers_var) | headers
    if not key and not command:
        if variable := provider.api_key_env:
            named = variable if re.fullmatch("[A-Z0-9_]+", variable) else "a variable"  # or a key?
            raise mistake("config.toml", f"{where}.api_key_env names {named}, which is not set")
        key = _ambient_key(url, preset, env)
        if not key and provider.oauth is not None:
            raise mistake("config.toml", f"{where} is an account login; give it an api_key")
        if _needs_key(preset, url) and not (key or headers):
            how = f"set {preset.key_var}, or {where}.api_key in config.toml"
            how += f", or run `wirecode login {entry.provider}`"
            raise mistake(f"{entry.provider}/{entry.model}", f"has no key; {how}")
    for variable, header in preset.header_vars.items():
        if value := _setting(settings, variable):
            headers.setdefault(header, value)
    for header, value in (("the key", key), *headers.items()):
        if not ((header + value).isascii() and (header + value).isprintable()):
            raise mistake(where, f"{header} holds a character that HTTP headers cannot carry")
    if key and model.on_vertex and model.type == "anthropic":
        key = ""  # Vertex takes API keys for Gemini only, so Google's credentials are used
    named_token = bool(key) and key == _setting(settings, preset.token_var or "")
    return Access(
        api_key=key,
        api_key_command=command,
        login=provider.login if isinstance(provider, LoggedIn) and not entry.api_key else None,
        is_token=named_token or _takes_tokens(model, from_command=bool(command)),
        headers=headers,
        key_hint=preset.key_hint if _origin(url) == _shell_origin(preset, env) else None,
        first_byte_timeout_s=provider.first_byte_timeout_s,
        idle_timeout_s=provider.idle_timeout_s,
    )


def _needs_key(preset: Preset, url: str) -> bool:
    at_vendor = bool(url) and _origin(url) == _origin(preset.base_url)
    at_cloud = host_of(url).endswith(preset.domains)
    return at_cloud or (at_vendor and bool(preset.key_vars) and not preset.local)


def _takes_tokens(model: Model, *, from_command: bool) -> bool:
    if model.cloud == "azure":  # where a command prints a token from Entra ID
        return from_command
    return model.options.get("aws_service") == "bedrock-mantle"


def _ambient_key(url: str, preset: Preset, env: Env) -> str:
    """The key in the shell that belongs to `url`'s server, if any."""
    if url.startswith("https://") and host_of(url).endswith(preset.domains):
        return _setting(env, *preset.key_vars)
    # A cloud's address may be empty here, and then tells nothing about whose it is.
    for each in (preset, *PRESETS.values()) if url else (preset,):
        key = _setting(env, *each.key_vars)
        if key and _origin(url) == _shell_origin(each, env):
            return key
    return ""


def _shell_origin(preset: Preset, env: Env) -> str:
    return _origin(_setting(env, preset.base_url_var) or preset.base_url)


def _setting(env: Env, *variables: str) -> str:
    """The value of the first variable that has one."""
    return next((value for name in variables if (value := env.get(name, "").strip())), "")


def _origin(url: str) -> str:
    return "/".join(url.strip().lower().split("/")[:3])
