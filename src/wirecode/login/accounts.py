"""Logging in and out: who can be logged in to, in which way, and what then changes."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config import endpoints, load, model_names
from wirecode.config.schema import Config, Provider
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.core.views import LoginOption, LoginOutcome
from wirecode.llm.presets import PRESETS, base_url_from
from wirecode.login import chatgpt, openrouter, providers, store
from wirecode.login.browser import Person
from wirecode.login.store import Login
from wirecode.login.web import LoginFailure

MAX_KEY = 16_384


class _InBrowser(Struct, frozen=True):
    label: str
    sign_in: Callable[[str, Mapping[str, str], str, Person], Awaitable[Login]]
    takes_key: bool


IN_BROWSER = {
    "chatgpt": _InBrowser("Continue with ChatGPT", chatgpt.sign_in, takes_key=False),
    "openrouter": _InBrowser("Log in to OpenRouter", openrouter.sign_in, takes_key=True),
}


class Accounts:
    """Keeps nothing: each call reads config.toml and the logins afresh."""

    def __init__(self, home: str, env: Mapping[str, str]) -> None:
        self._home = home
        self._env = env

    def options(self) -> list[LoginOption]:
        logins = store.read(self._home).logins
        keyed = [name for name, preset in PRESETS.items() if preset.key_vars]
        options = []
        for name in dict.fromkeys([*IN_BROWSER, *keyed, *self._written().providers, *logins]):
            way = IN_BROWSER.get(name)
            options.append(
                LoginOption(
                    provider=name,
                    label=way.label if way else "Paste an API key",
                    in_browser=way is not None,
                    logged_in=name in logins,
                )
            )
        return options

    def option(self, name: str) -> LoginOption:
        options = self.options()
        for spelling in (name, name.strip().lower()):
            for option in options:
                if option.provider == spelling:
                    return option
        known = ", ".join(option.provider for option in options)
        # The word is not quoted, since it may be a key that was typed in the wrong place.
        raise WirecodeError("USAGE", f"That is not a provider to log in to (providers: {known}).")

    async def sign_in(self, name: str, person: Person) -> LoginOutcome:
        name = self.option(name).provider
        if name not in IN_BROWSER:
            raise WirecodeError("USAGE", f"{name} needs a key: run `wirecode login {name}`.")
        address = self._address(name)
        login = await IN_BROWSER[name].sign_in(self._home, self._env, address, person)
        return await self._keep(name, login)

    async def save_key(self, name: str, key: str) -> LoginOutcome:
        name = self.option(name).provider
        if name in IN_BROWSER and not IN_BROWSER[name].takes_key:
            raise WirecodeError("USAGE", f"{name} takes no key; its login is in a browser.")
        key = key.removeprefix("\ufeff").strip()
        return await self._keep(name, Login(key=key, base_url=self._address(name)))

    async def log_out(self, name: str, *, forget: bool) -> str:
        """Of the only login, if no name is given. `forget` drops its registration too."""
        name = self.option(name).provider if name else self._only_login()
        async with store.changing(self._home) as stored:
            login = stored.logins.pop(name, None)
            forgotten = forget and name == "chatgpt" and bool(stored.client_ids)
            if forgotten:
                stored.client_ids.clear()
        if login is None and not forgotten:
            raise WirecodeError("USAGE", f"You are not logged in to {name}.")
        done = f"Logged out of {name}."
        if login is None:
            return done
        if login.grant is None:
            return f"{done} The key itself works until you delete it at the provider."
        try:
            await chatgpt.revoke(login.grant, self._env)
        except LoginFailure as failure:
            return f"{done} Its token is deleted here, but was not revoked: {failure.message}"
        return done

    def _only_login(self) -> str:
        names = list(store.read(self._home).logins)
        if not names:
            raise WirecodeError("USAGE", "You are not logged in to any provider.")
        if len(names) > 1:
            raise WirecodeError("USAGE", f"Name the provider to log out of: {', '.join(names)}.")
        return names[0]

    def _written(self) -> Config:
        """config.toml by itself, without the logins."""
        path = f"{self._home}/config.toml"
        return load.parse(load.read_config(path), path)[0]

    def _address(self, name: str) -> str:
        """The server that a login made now is for; empty for the vendor's own."""
        provider = self._written().providers.get(name) or Provider()
        variable = PRESETS[name].base_url_var if name in PRESETS else ""
        value = (provider.env.get(variable) or self._env.get(variable, "")).strip()
        url = provider.base_url or (value and base_url_from(variable, value))
        url = url and endpoints.check_url(url, f"the base URL of {name}")
        if reason := providers.obstacle(name, provider, Login(key="", base_url=url)):
            raise WirecodeError("CONFIG", f"A login would not be used, because {reason}.")
        return url

    async def _keep(self, name: str, login: Login) -> LoginOutcome:
        key = login.key
        if not (0 < len(key) <= MAX_KEY and key.isascii() and key.isprintable()) or " " in key:
            raise WirecodeError("USAGE", "A key is one word of plain ASCII, so nothing was saved.")
        if not login.models and name in PRESETS and PRESETS[name].default_model:
            login = replace(login, models=[PRESETS[name].default_model])
        async with store.changing(self._home) as stored:
            stored.logins.pop(name, None)
            stored.logins[name] = login
        config, _ = load.load(self._home, self._env)
        own = [alias for alias, entry in config.models.items() if entry.provider == name]
        usable = list(dict.fromkeys([*own, *(f"{name}/{model}" for model in login.models)]))
        account = f" as {one_line(login.account)}" if login.account else ""
        server = f" at {login.base_url}" if login.base_url and not login.grant else ""
        return LoginOutcome(
            text=f"Logged in to {name}{server}{account}.",
            models=usable,
            default_model=next(iter(model_names.choices(config, self._env)), None),
        )
