"""The keys that a configuration and an environment hold, and an environment without them."""

from collections.abc import Mapping

from wirecode.config.load import load
from wirecode.config.schema import Config, LoggedIn
from wirecode.core.errors import WirecodeError
from wirecode.llm.keys import is_secret
from wirecode.llm.presets import PRESETS

Env = Mapping[str, str]

_KEY_VARS = (
    *(variable for preset in PRESETS.values() for variable in preset.key_vars),
    "WIRECODE_API_KEY",
    "KIMI_MODEL_API_KEY",
    "KIMI_WEB_SEARCH_API_KEY",
    "KIMI_WEB_FETCH_API_KEY",
)
KIMI_HEADERS = "KIMI_CODE_CUSTOM_HEADERS"
_HEADERS_VARS = (
    KIMI_HEADERS,
    *(each.headers_var for each in PRESETS.values() if each.headers_var),
)


def secrets(config: Config, env: Env) -> frozenset[str]:
    """Every key that we know, except placeholders that ordinary text may hold."""
    values = [env.get(variable, "") for variable in _key_vars(config)]
    values += [entry.api_key for entry in config.models.values()]
    headers = [pair for each in _HEADERS_VARS for pair in listed_headers(env, each).items()]
    for provider in config.providers.values():
        values += [provider.api_key, *(v for k, v in provider.env.items() if k in _KEY_VARS)]
        headers += provider.custom_headers.items()
        if isinstance(provider, LoggedIn) and provider.refresh_token:
            values.append(provider.refresh_token)
    if search := config.services.moonshot_search:
        values.append(search.api_key)
        headers += search.custom_headers.items()
    for header, value in headers:
        if any(word in header.lower() for word in ("auth", "key", "token", "secret", "cookie")):
            values += value.split()[-1:]  # without a scheme such as "Bearer"
    return frozenset(key for value in values if is_secret(key := value.strip()))


def child_env(config: Config, env: Env) -> dict[str, str]:
    """`env` without provider keys, under their usual names or any other."""
    names = {*_key_vars(config), *_HEADERS_VARS}
    values = secrets(config, env)
    return {k: v for k, v in env.items() if k not in names and v.strip() not in values}


def desktop_env(home: str, env: Env) -> dict[str, str]:
    """`child_env` for an editor or a browser, which must open even if config.toml does not."""
    try:
        return child_env(load(home, env)[0], env)
    except WirecodeError:
        return child_env(Config(), env)


def setting(env: Env, *variables: str) -> str:
    """The value of the first variable that has one."""
    return next((value for name in variables if (value := env.get(name, "").strip())), "")


def listed_headers(env: Env, variable: str) -> dict[str, str]:
    pairs = (text.partition(":") for text in env.get(variable, "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in pairs if colon}


def _key_vars(config: Config) -> list[str]:
    return [*_KEY_VARS, *(p.api_key_env for p in config.providers.values() if p.api_key_env)]
