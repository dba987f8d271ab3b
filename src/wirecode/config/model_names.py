"""The names that models go by: those on offer, the default, and the entry that each stands for."""

from collections.abc import Mapping

from msgspec.structs import replace

from wirecode.config.endpoints import check_url, plan_of
from wirecode.config.files import line, mistake
from wirecode.config.keys import Env, setting
from wirecode.config.load import convert
from wirecode.config.schema import Config, LoggedIn, ModelEntry, Provider
from wirecode.core.errors import WirecodeError
from wirecode.llm.presets import PRESETS

# What follows `KIMI_MODEL_`, for the model that those variables describe.
_ENV_MODEL_VARS = {
    "MAX_CONTEXT_SIZE": "max_context_size",
    "MAX_OUTPUT_SIZE": "max_output_size",
    "REASONING_KEY": "reasoning_key",
    "ADAPTIVE_THINKING": "adaptive_thinking",
}


def choices(config: Config, env: Env) -> list[str]:
    """Names for a picker, the default first: configured ones, then presets that have a key."""
    names = [*config.models, *_from_logins(config), *_from_keys(env)]
    if config.default_model:
        names.insert(0, config.default_model)
    if name := setting(env, "KIMI_MODEL_NAME"):
        names.insert(0, f"env/{name}")
    return list(dict.fromkeys(names))


def default_name(config: Config, env: Env) -> str:
    if names := choices(config, env):
        return names[0]
    raise WirecodeError(
        "NO_MODEL",
        "no model is set up: set a key such as KIMI_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, "
        "run `wirecode login`, "
        "pass -m provider/model (with --base-url for your own server), or run `wirecode demo`",
    )


def find(config: Config, env: Env, name: str, *, anything: bool) -> tuple[ModelEntry, Provider]:
    prefix, _, model = name.partition("/")
    if prefix == "env" and model and model == setting(env, "KIMI_MODEL_NAME"):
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


def with_variables(entry: ModelEntry, env: Env, variables: Mapping[str, str]) -> ModelEntry:
    for suffix, key in variables.items():
        if value := setting(env, variable := f"KIMI_MODEL_{suffix}"):
            checked = convert({"provider": "", "model": "", key: value}, ModelEntry, variable)
            entry = replace(entry, **{key: getattr(checked, key)})
    return entry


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
        if preset.default_model and (key := setting(env, *preset.key_vars)):
            name = plan_of(key, preset) or name
            names.setdefault(preset.key_vars, f"{name}/{PRESETS[name].default_model}")
    return list(names.values())


def _env_model(name: str, env: Env) -> tuple[ModelEntry, Provider]:
    """The model that the `KIMI_MODEL_*` variables describe."""
    kind = setting(env, "KIMI_MODEL_PROVIDER_TYPE").lower() or "kimi"
    provider = convert({"type": kind}, Provider, "KIMI_MODEL_PROVIDER_TYPE")
    provider.api_key = setting(env, "KIMI_MODEL_API_KEY")
    if url := setting(env, "KIMI_MODEL_BASE_URL"):
        provider.base_url = check_url(url, "KIMI_MODEL_BASE_URL")
    listed = env.get("KIMI_MODEL_CAPABILITIES", "image_in,thinking").lower().replace(",", " ")
    entry = ModelEntry("env", name, max_context_size=262_144, capabilities=listed.split())
    return with_variables(entry, env, _ENV_MODEL_VARS), provider
