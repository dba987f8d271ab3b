"""From `config.toml` and the environment to a checked `Config`."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

import msgspec

from wirecode.config.files import MAX_BYTES, decode, line, mistake
from wirecode.config.schema import (
    HOOK_EVENTS,
    CheckConfig,
    Config,
    Hook,
    ModelEntry,
    Provider,
    Rule,
    Service,
)
from wirecode.core.actions import Mode
from wirecode.host.paths import expand_home
from wirecode.llm.model import ProviderType

T = TypeVar("T")
Table = dict[str, Any]

# Kimi Code's keys whose being ignored costs the user nothing.
_HARMLESS = (
    r"telemetry|merge_all_available_skills|builtin_product_skills|identity|token_counting"
    r"|experimental|watch|database|swarm|services\.moonshot_fetch"
    r"|loop_control\.(compaction_max_attempts|max_retries_per_step|max_steps_per_run)"
    r"|background\.kill_grace_period_ms|permission\.rules\[\d+\]\.scope"
    r"|models\..+\.(display_name|beta_api)"
)
_WORDS = {"default_permission_mode": Mode, "type": ProviderType, "protocol": ProviderType}

OVERRIDES = {
    "KIMI_LOOP_MAX_STEPS_PER_TURN": "loop_control.max_steps_per_turn",
    "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP": "loop_control.max_attempts_per_step",
    "KIMI_SUBAGENT_TIMEOUT_MS": "subagent.timeout_ms",
    "KIMI_MCP_STARTUP_TIMEOUT_MS": "mcp.startup_timeout_ms",
    "KIMI_MCP_TOOL_TIMEOUT_MS": "mcp.tool_timeout_ms",
    "KIMI_CODE_BACKGROUND_MAX_RUNNING_TASKS": "background.max_running_tasks",
    "KIMI_CODE_BACKGROUND_BASH_TASK_TIMEOUT_S": "background.bash_task_timeout_s",
    "KIMI_CODE_BACKGROUND_BASH_AUTO_BACKGROUND_ON_TIMEOUT": (
        "background.bash_auto_background_on_timeout"
    ),
    "KIMI_IMAGE_MAX_EDGE_PX": "image.max_edge_px",
    "KIMI_IMAGE_READ_BYTE_BUDGET": "image.read_byte_budget",
    "KIMI_MODEL_THINKING_KEEP": "thinking.keep",
}


def home_of(env: Mapping[str, str]) -> str:
    return os.path.abspath(_expand(env.get("WIRECODE_HOME") or "~/.wirecode", env))


def load(home: str, env: Mapping[str, str]) -> tuple[Config, list[str]]:
    """The user's configuration with the environment's overrides, and warnings about it."""
    path = f"{home}/config.toml"
    data = read_config(path)
    config, warnings = parse(data, path) if data else (Config(), [])
    if os.path.exists(f"{home}/credentials/logins.json"):
        from wirecode.login.providers import add_logins

        warnings += add_logins(config, home)
    for folders in (config.extra_skill_dirs, config.extra_agent_dirs):
        folders[:] = [_expand(folder, env) for folder in folders]
    for variable, key in OVERRIDES.items():
        if value := env.get(variable, "").strip():
            table, name = key.split(".")
            section = getattr(config, table)
            checked = convert({name: value}, type(section), variable)
            setattr(section, name, getattr(checked, name))
    search = config.services.moonshot_search
    url = env.get("KIMI_WEB_SEARCH_BASE_URL")
    if url and (search is None or search.base_url != url):
        search = config.services.moonshot_search = Service(url)  # without the other one's key
    if search:
        search.api_key = (env.get("KIMI_WEB_SEARCH_API_KEY") or search.api_key).strip()
    return config, warnings


def read_config(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise mistake(path, f"cannot be read: {error.strerror}") from None


def parse(data: bytes, path: str) -> tuple[Config, list[str]]:
    return check(parse_toml(data, path), path)


def parse_toml(data: bytes, path: str) -> Table:
    """A file's tables, with Kimi Code's other spellings turned into ours."""
    import tomllib

    try:
        raw = tomllib.loads(decode(data, path))
    except (ValueError, RecursionError) as error:
        raise mistake(path, f"is not valid TOML: {error}") from None

    def table(parent: Table, key: str) -> Table:
        return convert(parent.get(key, {}), Table, path, key=key)

    if "task" in raw:
        raw["background"] = table(raw, "background") | table(raw, "task")
        del raw["task"]
    thinking = table(raw, "thinking")
    if raw.pop("default_thinking", None) is False:
        raw["thinking"] = thinking = {"enabled": False} | thinking
    if thinking.pop("mode", None) == "off":
        raw["thinking"] = {"enabled": False} | thinking
    for alias, entry in table(raw, "models").items():
        if isinstance(entry, dict) and "overrides" in entry:
            overrides = convert(
                entry.pop("overrides"), Table, path, key=f"models.{alias}.overrides"
            )
            routing = ("provider", "model", "protocol", "base_url", "api_key")
            entry.update({key: value for key, value in overrides.items() if key not in routing})
    if permission := table(raw, "permission"):
        rules = list(_rules(permission, path))
        raw["permission"] = permission | {"rules": rules}
    return raw


def check(raw: Table, path: str) -> tuple[Config, list[str]]:
    # One at a time first, since msgspec leaves a dict's keys out of its messages.
    for table, kind in (("providers", Provider), ("models", ModelEntry)):
        for name, entry in convert(raw.get(table, {}), Table, path, key=table).items():
            for key in convert(entry, Table, path, key=f"{table}.{name}"):
                if key[:1].isdigit():  # TOML splits [models.kimi-k2.5] at the dot
                    raise mistake(path, f'a name with a dot needs quotes: [{table}."{name}.{key}"]')
            convert(entry, kind, path, key=f"{table}.{name}")
    config = convert(raw, Config, path)
    config.hooks = [_hook(hook, path) for hook in config.hooks]
    config.checks = [_check(each, path) for each in config.checks]
    unknown = [key for key in _unknown(raw, config, "") if not re.fullmatch(_HARMLESS, key)]
    return config, [line(f"{path}: unknown key {key} is ignored") for key in unknown]


def convert(value: Any, kind: type[T], source: str, key: str = "") -> T:
    """`value` as a `kind`, or an error that names the key. Numbers may come as strings."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        inner = inner.rstrip("`")
        problem = problem.replace("`object", "`table").replace("Object ", "").replace(" enum", "")
        where = f"{source}: {(key + inner).lstrip('.')}".removesuffix(": ")
        if problem.startswith("Invalid value") and (words := _WORDS.get(inner.split(".")[-1])):
            problem += f" (one of: {', '.join(get_args(words))})"
        raise mistake(where, problem[0].lower() + problem[1:]) from None


def _expand(path: str, env: Mapping[str, str]) -> str:
    return expand_home(path, env.get("HOME") or os.path.expanduser("~"))


def _rules(permission: Table, path: str) -> Iterator[Table]:
    """Every rule with a `decision` and a `pattern`, taken out of `permission`."""
    for kind in ("rules", "deny", "ask", "allow"):
        key = f"permission.{kind}"
        for index, entry in enumerate(convert(permission.pop(kind, []), list, path, key=key)):
            where = f"{key}[{index}]"
            if isinstance(entry, str):
                entry = {"pattern": entry}
            rule = convert(entry, dict[str, str], path, key=where)
            if "decision" in rule:
                rule["decision"] = rule["decision"].strip().lower()
            if kind != "rules" and rule.setdefault("decision", kind) != kind:
                raise mistake(path, f"{where} has another decision than {kind}")
            if "pattern" not in rule and "tool" in rule:
                tool = rule.pop("tool")
                match = rule.pop("match", "")
                rule["pattern"] = f"{tool}({match})" if match else tool
            pattern = rule["pattern"] = convert(rule, Rule, path, key=where).pattern.strip()
            if not re.fullmatch(r"[^\s()]+\s*(\([\s!]*[^\s!].*\))?", pattern, re.DOTALL):
                raise mistake(path, f'{where}: "{pattern}" is neither Tool nor Tool(argument)')
            if "\xa0" in pattern and rule["decision"] != "allow":  # it would guard nothing
                raise mistake(path, f'{where}: "{pattern}" has a no-break space; type it again')
            yield rule


def _hook(hook: Hook, path: str) -> Hook:
    for event in HOOK_EVENTS:
        if event.lower() == hook.event.strip().lower():
            return msgspec.structs.replace(hook, event=event)
    known = ", ".join(HOOK_EVENTS)
    raise mistake(path, f'hooks: "{hook.event}" is not an event (events: {known})')


def _check(check: CheckConfig, path: str) -> CheckConfig:
    """A glob that can never match would leave the check idle without a word."""
    glob = check.glob.strip()
    if not glob or not check.command.strip():
        raise mistake(path, "checks: glob and command must not be blank")
    if "\xa0" in glob + check.command:
        raise mistake(path, f'checks: the one for "{glob}" has a no-break space; type it again')
    if re.search(r"[,|;]| \*", re.sub(r"\{.*\}", "", glob)):
        raise mistake(path, f'checks: "{glob}" is not one glob; write alternatives as *.{{a,b}}')
    return msgspec.structs.replace(check, glob=f"{glob}**" if glob.endswith("/") else glob)


def _unknown(raw: Any, value: Any, key: str) -> Iterator[str]:
    """The dotted names that are in `raw` and did not make it into `value`."""
    if isinstance(value, list):
        for index, pair in enumerate(zip(raw, value, strict=True)):
            yield from _unknown(pair[0], pair[1], f"{key}[{index}]")
    elif isinstance(value, msgspec.Struct | dict):
        kept = value if isinstance(value, dict) else msgspec.structs.asdict(value)
        for name in raw:
            inner = f"{key}.{name}" if key else name
            yield from _unknown(raw[name], kept[name], inner) if name in kept else [inner]
