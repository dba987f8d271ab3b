"""Where a provider is reached, and with which credentials. A key goes only to its own endpoint."""

import re

from msgspec.structs import replace

from wirecode.config.files import mistake
from wirecode.config.keys import KIMI_HEADERS, Env, listed_headers, setting
from wirecode.config.schema import LoggedIn, ModelEntry, Provider
from wirecode.llm.model import Access, Model
from wirecode.llm.presets import PRESETS, Preset, base_url_from
from wirecode.llm.routes import host_of

CUSTOM = Preset("openai", "")  # a server that we know nothing about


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
        address = origin(provider.base_url).replace("//localhost:", "//127.0.0.1:")
        telling = preset.sought or not preset.local  # any program may listen on port 8000
        if address and telling and address == origin(preset.base_url):
            return preset
    return fitting[0] if family and fitting else CUSTOM


def check_url(url: str, source: str) -> str:
    url = url.strip().rstrip("/")
    if "@" in origin(url):  # the address is logged, and this message must not quote it
        raise mistake(source, "holds a password; use api_key or custom_headers instead")
    if not re.fullmatch(r"(?i:https?)://[^\s/]\S*", url):
        raise mistake(source, "must be a URL that starts with http:// or https://")
    return url


def endpoint(entry: ModelEntry, provider: Provider, preset: Preset, env: Env) -> str:
    if url := entry.base_url or provider.base_url or _address(provider.env, preset):
        return check_url(url, f"config.toml: the base_url of {entry.provider}")
    key = entry.api_key or provider.api_key or setting(provider.env, *preset.key_vars)
    own = key or provider.api_key_env or provider.api_key_command or provider.custom_headers
    if own and not preset.needs_url:  # which has no address but the user's
        # The shell's base URL belongs with the shell's key, and must not redirect this one.
        env = {name: value for name, value in env.items() if name != preset.base_url_var}
    if url := _address(env, preset):
        return check_url(url, preset.base_url_var)
    return preset.base_url


def access_to(
    model: Model, entry: ModelEntry, provider: Provider, *, preset: Preset, url: str, env: Env
) -> Access:
    where = f"providers.{entry.provider}"
    key = _own_key(entry, provider, preset, env=env)
    command = "" if entry.api_key else provider.api_key_command
    # These headers may hold a credential, so they go only where the user set a provider up.
    headers = listed_headers(env, KIMI_HEADERS) if provider.base_url or provider.api_key else {}
    headers |= {k.strip(): v.strip() for k, v in provider.custom_headers.items()}
    # The shell's headers belong with the shell's key, and go only where that would.
    from_shell = not (key or command) and origin(url) == _shell_origin(preset, env)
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
        if value := setting(settings, variable):
            headers.setdefault(header, value)
    for header, value in (("the key", key), *headers.items()):
        if not ((header + value).isascii() and (header + value).isprintable()):
            raise mistake(where, f"{header} holds a character that HTTP headers cannot carry")
    if key and model.on_vertex and model.type == "anthropic":
        key = ""  # Vertex takes API keys for Gemini only, so Google's credentials are used
    named_token = bool(key) and key == setting(settings, preset.token_var or "")
    return Access(
        api_key=key,
        api_key_command=command,
        login=provider.login if isinstance(provider, LoggedIn) and not entry.api_key else None,
        is_token=named_token or _takes_tokens(model, from_command=bool(command)),
        headers=headers,
        key_hint=preset.key_hint if origin(url) == _shell_origin(preset, env) else None,
        first_byte_timeout_s=provider.first_byte_timeout_s,
        idle_timeout_s=provider.idle_timeout_s,
    )


def without_secrets(provider: Provider) -> Provider:
    return Provider(
        provider.type,
        first_byte_timeout_s=provider.first_byte_timeout_s,
        idle_timeout_s=provider.idle_timeout_s,
    )


def where_key_belongs(
    entry: ModelEntry, provider: Provider, preset: Preset, env: Env
) -> tuple[ModelEntry, Preset]:
    """A vendor's plan may have its own host, and keys that show it by how they begin."""
    key = _own_key(entry, provider, preset, env=env) or setting(env, *preset.key_vars)
    plan = plan_of(key, preset)
    if plan is None or endpoint(entry, provider, preset, env=env) != preset.base_url:
        return entry, preset
    name = PRESETS[plan].model_names.get(entry.model, entry.model)
    return replace(entry, model=name), PRESETS[plan]


def plan_of(key: str, preset: Preset) -> str | None:
    for name, other in PRESETS.items():
        shares = other.key_vars == preset.key_vars
        if shares and other.key_prefix and key.startswith(other.key_prefix):
            return name
    return None


def origin(url: str) -> str:
    return "/".join(url.strip().lower().split("/")[:3])


def _address(env: Env, preset: Preset) -> str:
    value = setting(env, preset.base_url_var)
    return value and base_url_from(preset.base_url_var, value)


def _own_key(entry: ModelEntry, provider: Provider, preset: Preset, env: Env) -> str:
    """The key that the configuration gives."""
    key = entry.api_key or provider.api_key or setting(env, provider.api_key_env)
    return (key or setting(provider.env, *preset.key_vars)).strip()


def _needs_key(preset: Preset, url: str) -> bool:
    at_vendor = bool(url) and origin(url) == origin(preset.base_url)
    at_cloud = host_of(url).endswith(preset.domains)
    return at_cloud or (at_vendor and bool(preset.key_vars) and not preset.local)


def _takes_tokens(model: Model, *, from_command: bool) -> bool:
    if model.cloud == "azure":  # where a command prints a token from Entra ID
        return from_command
    return model.options.get("aws_service") == "bedrock-mantle"


def _ambient_key(url: str, preset: Preset, env: Env) -> str:
    """The key in the shell that belongs to `url`'s server, if any."""
    if url.startswith("https://") and host_of(url).endswith(preset.domains):
        return setting(env, *preset.key_vars)
    # A cloud's address may be empty here, and then tells nothing about whose it is.
    for each in (preset, *PRESETS.values()) if url else (preset,):
        key = setting(env, *each.key_vars)
        if key and origin(url) == _shell_origin(each, env):
            return key
    return ""


def _shell_origin(preset: Preset, env: Env) -> str:
    return origin(setting(env, preset.base_url_var) or preset.base_url)
