import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from wirecode.config.load import OVERRIDES, home_of, load, parse
from wirecode.config.schema import Config, Rule
from wirecode.core.errors import WirecodeError

MANUAL = Path(__file__).parents[2] / "docs/reference/configuration.md"

FROM_KIMI_CODE = """\
# Réglages
default_model = "kimi-code/k3"
telemetry = false
default_thinking = false
extra_skill_dirs = ["~/mes compétences"]

[providers."managed:kimi-code"]
type = "kimi"
base_url = "https://api.kimi.com/coding/v1"
api_key = ""
oauth = { storage = "file", key = "oauth/kimi-code" }

[models."kimi-code/k3"]
provider = "managed:kimi-code"
model = "k3"
max_context_size = 262144
display_name = "K3"
overrides = { max_context_size = 100000, model = "other" }

[task]
max_running_tasks = 4

[experimental]
anything = true

[[hooks]]
event = "pretooluse"
command = '''
./guard
'''
"""


def test_home_is_absolute_and_can_be_moved():
    assert home_of({"HOME": "/u"}) == "/u/.wirecode"
    assert home_of({"HOME": "/u", "WIRECODE_HOME": "~/w/"}) == "/u/w"
    assert home_of({"WIRECODE_HOME": "w"}) == str(Path.cwd() / "w")


def test_no_file_means_the_defaults(tmp_path):
    assert load(str(tmp_path / "absent"), {}) == (Config(), [])


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_kimi_code_file_loads_quietly_however_it_was_saved(configure, start, end):
    config, warnings = configure(start + FROM_KIMI_CODE.replace("\n", end), HOME="/u")
    assert warnings == []
    entry = config.models["kimi-code/k3"]
    assert (entry.model, entry.max_context_size) == ("k3", 100_000)
    assert config.background.max_running_tasks == 4
    assert not config.thinking.enabled
    assert config.extra_skill_dirs == ["/u/mes compétences"]
    assert (config.hooks[0].event, config.hooks[0].command) == ("PreToolUse", "./guard\n")


def test_unknown_keys_warn_by_their_whole_name(configure):
    _, warnings = configure(
        'defualt_model = "x"\nproviders.p.baseurl = "x"\npermissions.deny = ["Bash"]\n'
        'hooks = [{event = "Stop", command = "x", mtcher = "y"}]'
    )
    names = [re.search(r"unknown key (\S+)", warning)[1] for warning in warnings]
    assert names == ["defualt_model", "providers.p.baseurl", "permissions", "hooks[0].mtcher"]


def test_every_spelling_of_a_rule_is_kept(configure):
    config, warnings = configure("""
        [permission]
        ask = ["Write"]
        [[permission.rules]]
        decision = "Deny"
        pattern = " Bash(rm *) "
        scope = "user"
        [[permission.deny]]
        tool = "Read"
        match = "*.pem"
        reason = "keys"
        [[permission.allow]]
        tool = "mcp__github__*"
    """)
    assert warnings == []
    assert config.permission.rules == [
        Rule("deny", "Bash(rm *)"),
        Rule("deny", "Read(*.pem)", "keys"),
        Rule("ask", "Write"),
        Rule("allow", "mcp__github__*"),
    ]


@pytest.mark.parametrize(
    "text, named",
    [
        ("a = 1\nb = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (b"\n# caf\xe9", "line 2 is not UTF-8"),
        ("a = 1".encode("utf-16"), "save the file as UTF-8"),
        ("#" * (2 << 20), "1 MiB"),
        ('default_permission_mode = "wild"', "default_permission_mode: invalid value 'wild'"),
        ('providers.p.type = "gemini"', "'gemini' (one of: kimi, "),
        ('permission.deny = ["Bash(git\xa0push *)"]', "has a no-break space"),
        ('providers.p.type = "opnai"', "providers.p.type"),
        ("providers = 3", "providers: expected `table`"),
        ('models.fast.provider = "p"', "models.fast: missing required field `model`"),
        ('[models.kimi-k2.5]\nmodel = "k"', 'needs quotes: [models."kimi-k2.5"]'),
        ("loop_control.max_steps_per_turn = -1", "loop_control.max_steps_per_turn"),
        ('permission.deny = ["Read", "Bash(rm *"]', 'permission.deny[1]: "Bash(rm *"'),
        ('permission.deny = ["Bash()"]', '"Bash()"'),
        ('permission.deny = "Bash"', "permission.deny: expected `array`"),
        ('permission.rules = ["Bash"]', "missing required field `decision`"),
        ('permission.allow = [{pattern = "Bash", decision = "deny"}]', "another decision"),
        ('hooks = [{event = "BeforeTool", command = "x"}]', '"BeforeTool" is not an event'),
        ('hooks = [{event = "Stop", command = "x", timeout = 5000}]', "hooks[0].timeout"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mistake_names_the_file_and_the_cause(configure, text, named):
    with pytest.raises(WirecodeError) as caught:
        configure(text)
    assert caught.value.code == "CONFIG"
    assert "config.toml: " in caught.value.message
    assert named in caught.value.message


def test_the_environment_beats_the_file(configure):
    text = "loop_control = {max_steps_per_turn = 5, repeat_limit = 3}"
    config, _ = configure(text, **dict.fromkeys(OVERRIDES, "1"))
    assert (config.loop_control.max_steps_per_turn, config.loop_control.repeat_limit) == (1, 3)
    assert config.mcp.tool_timeout_ms == 1
    with pytest.raises(WirecodeError, match="KIMI_LOOP_MAX_STEPS_PER_TURN"):
        configure(text, KIMI_LOOP_MAX_STEPS_PER_TURN="many")


def test_the_search_key_stays_with_its_service(configure):
    text = 'services.moonshot_search = {base_url = "https://a.test", api_key = "secret"}'
    config, _ = configure(text, KIMI_WEB_SEARCH_BASE_URL="https://b.test")
    search = config.services.moonshot_search
    assert (search.base_url, search.api_key) == ("https://b.test", "")


def keys_of(info, key=""):
    kinds = msgspec.inspect
    if isinstance(info, kinds.UnionType):
        info = info.types[0]
    if isinstance(info, kinds.DictType) and isinstance(info.value_type, kinds.StructType):
        return keys_of(info.value_type, f"{key}NAME.")
    if isinstance(info, kinds.ListType) and isinstance(info.item_type, kinds.StructType):
        return keys_of(info.item_type, f"{key[:-1]}[].")
    if not isinstance(info, kinds.StructType):
        return {}
    found = {}
    for field in info.fields:
        found |= keys_of(field.type, f"{key}{field.name}.") or {key + field.name: field.default}
    return found


def test_the_manual_lists_every_key_with_its_default():
    manual = MANUAL.read_text()
    table = manual.partition("\n## Reference\n")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\S+)` \| ?(.*?) ?\|", table, re.MULTILINE))
    expected = {
        key: f"`{msgspec.json.encode(default).decode()}`"
        if default not in (None, "", msgspec.NODEFAULT)
        else ""
        for key, default in keys_of(msgspec.inspect.type_info(Config)).items()
    }
    assert listed == expected
    assert [variable for variable in OVERRIDES if variable not in manual] == []


def test_the_manuals_examples_load():
    examples = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert parse(example.encode(), "example")[1] == []


def test_a_start_without_files_imports_no_parser(env, work):
    script = """
import asyncio, os, sys
from wirecode.config import edit, instructions, load, models, profiles, project, skills
from wirecode.host.local import LocalHost
async def start(host, home, cwd):
    models.resolve(load.load(home, {})[0], {}, "ollama/x")
    await project.load_project(host, cwd, home)
    await instructions.Instructions(host, host, cwd, may_read=None, covers=None).load(home, cwd)
    await skills.discover(host, host, home, cwd, [], [])
    await profiles.discover(host, host, home, cwd, [])
asyncio.run(start(LocalHost(os.environ), load.home_of(os.environ), os.getcwd()))
print(sorted({"yaml", "tomllib", "tomlkit"} & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", script], env=env, cwd=work, text=True)
    assert output == "[]\n"
