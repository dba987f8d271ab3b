"""Changing `config.toml` without losing anything that is in it."""

import codecs
import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import msgspec

from wirecode.config.endpoints import check_url
from wirecode.config.files import decode, mistake
from wirecode.config.load import parse, read_config
from wirecode.config.schema import Config, Provider, Rule
from wirecode.host import files
from wirecode.llm.clouds import azure_url
from wirecode.llm.presets import PRESETS


@contextmanager
def edit(home: str) -> Iterator[Any]:
    """The file as a tomlkit document, under a lock. It is saved only if it loads, before and after.

    The document is what is on disk, so the environment's overrides are never written.
    """
    import tomllib

    import tomlkit

    path = f"{home}/config.toml"
    try:
        os.makedirs(home, 0o700, exist_ok=True)
        with open(f"{path}.lock", "ab", opener=_owner_only) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            before = read_config(path)
            parse(before, path)
            text = decode(before, path)
            document = tomlkit.parse(text)
            yield document
            if (changed := tomlkit.dumps(document)) == text:
                return
            after = (changed.replace("\n", "\r\n") if b"\r\n" in before else changed).encode()
            if before.startswith(codecs.BOM_UTF8):
                after = codecs.BOM_UTF8 + after
            parse(after, path)
            # tomlkit can put a new table above dotted keys, which would then become its own.
            if tomllib.loads(changed) != document.unwrap():
                raise mistake(path, "cannot be changed safely in its layout; edit it by hand")
            files.write(path, after, 0o600, backups=None)
    except OSError as error:
        raise mistake(path, f"cannot be saved: {error.strerror}") from None
    except (tomlkit.exceptions.TOMLKitError, UnicodeEncodeError) as error:
        raise mistake(path, f"cannot be saved: {error}") from None


def add(document: Any, table: str, key: str, value: object) -> None:
    """Set `table.key`, inline where the file spells `table` with dotted keys."""
    import tomlkit

    if table not in document:
        document[table] = tomlkit.table(is_super_table=True)
    if any(name == table and name.is_dotted() for name, _ in document.body):
        inline = tomlkit.array()
        inline.append(value)
        value = inline[0]
    document[table][key] = value


def add_rules(home: str, rules: Iterable[Rule]) -> None:
    with edit(home) as document:
        known = {(rule.decision, rule.pattern) for rule in _config(document).permission.rules}
        for rule in rules:
            if (rule.decision, rule.pattern) in known:
                continue
            known.add((rule.decision, rule.pattern))
            fields = {key: value for key, value in msgspec.to_builtins(rule).items() if value}
            # Rules may stand in several places, and only a change to one of those is saved.
            places = [item for key, item in document.body if key == "permission"]
            if lists := [place["rules"] for place in places if "rules" in place]:
                lists[-1].append(fields)
            else:
                add(document, "permission", "rules", value=[fields])


def save_model(
    home: str, *, provider: str, model: str, api_key: str = "", base_url: str = ""
) -> str:
    """Add a model of a preset, or of a "custom" server, as the default. Returns its alias."""
    if provider not in (*PRESETS, "custom"):
        raise mistake(provider, f"is not a provider (providers: {', '.join(PRESETS)}, custom)")
    if not (model := model.strip()):
        raise mistake(provider, "needs a model's name")
    if base_url or provider == "custom":
        base_url = check_url(base_url, "the base URL")
    with edit(home) as document:
        config = _config(document)
        # A provider that points elsewhere keeps its endpoint and its key.
        names = (provider if n == 1 else f"{provider}-{n}" for n in count(1))
        name = next(n for n in names if _serves(config.providers.get(n), provider, base_url))
        fields = {"base_url": base_url, "api_key": api_key.strip()}
        if name != provider and provider in PRESETS:  # its name no longer says which preset
            preset = PRESETS[provider]
            fields["type"] = preset.type
            fields["base_url"] = base_url or preset.base_url
            if preset.needs_url:
                fields["base_url"] = azure_url(base_url)
        fields = {key: value for key, value in fields.items() if value}
        if name in config.providers:
            document["providers"][name].update(fields)
        elif fields:
            add(document, "providers", name, value=fields)
        alias = f"{name}/{model}"
        if alias not in config.models:
            add(document, "models", alias, value={"provider": name, "model": model})
        document["default_model"] = alias
    return alias


def _serves(existing: Provider | None, provider: str, base_url: str) -> bool:
    if existing is None:
        return True
    preset = PRESETS.get(provider)
    usual = preset.base_url if preset else ""
    url = existing.base_url or existing.env.get(preset.base_url_var if preset else "")
    same_type = existing.type in (None, preset.type if preset else "openai")
    return same_type and (url or usual).rstrip("/") == (base_url or usual)


def _config(document: Any) -> Config:
    return parse(document.as_string().encode(), "config.toml")[0]


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
