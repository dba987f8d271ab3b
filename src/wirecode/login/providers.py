"""Logins as providers of a `Config`, so that they are found and hidden like any other key."""

from msgspec.structs import asdict

from wirecode.config.schema import Config, LoggedIn, Provider
from wirecode.llm.model import LoginRef
from wirecode.llm.presets import PRESETS
from wirecode.login import store
from wirecode.login.store import Login


def add_logins(config: Config, home: str) -> list[str]:
    """Give each provider its login. Returns a warning for each login that cannot be used."""
    warnings = []
    for name, login in reversed(store.read(home).logins.items()):
        provider = config.providers.get(name) or Provider()
        if reason := obstacle(name, provider, login):
            warnings.append(f"The login to {name} is not used, because {reason}.")
            continue
        logged_in = LoggedIn(
            **asdict(provider), login=LoginRef(name, login.base_url), offered=login.models
        )
        logged_in.api_key = login.key
        logged_in.base_url = provider.base_url or login.base_url
        if login.grant:
            logged_in.type = "openai_responses"
            logged_in.refresh_token = login.grant.refresh_token
        config.providers[name] = logged_in
    return warnings


def obstacle(name: str, provider: Provider, login: Login) -> str | None:
    """Why a provider, as config.toml describes it, does not get this login's key."""
    preset = PRESETS.get(name)
    in_table = preset and any(provider.env.get(variable) for variable in preset.key_vars)
    if provider.api_key or provider.api_key_env or provider.api_key_command or in_table:
        return f"config.toml gives providers.{name} a key"
    configured = provider.base_url or provider.env.get(preset.base_url_var if preset else "")
    made_for = login.base_url or (preset.base_url if preset else "")
    if configured and _server(configured) != _server(made_for):
        return f"config.toml points providers.{name} at another server; log in again"
    return None


def _server(url: str) -> list[str]:
    return url.strip().lower().split("/")[:3]
