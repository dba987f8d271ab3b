import msgspec
import pytest

from wirecode.config.keys import child_env, secrets
from wirecode.config.model_names import choices
from wirecode.config.models import resolve, restore
from wirecode.config.schema import Config, LoggedIn, ModelEntry
from wirecode.core.errors import WirecodeError
from wirecode.llm import google
from wirecode.llm.model import LoginRef, Model
from wirecode.llm.presets import PRESETS

KEYS = {name: f"key-of-{name}" for preset in PRESETS.values() for name in preset.key_vars}
CLOUDS = {"AZURE_OPENAI_ENDPOINT": "https://a.openai.azure.com", "AWS_REGION": "us-east-1"}
WITH_DEFAULT = {name for each in PRESETS.values() if each.default_model for name in each.key_vars}
MINE = "http://127.0.0.1:9/v1"

GATEWAY = """
default_model = "big"
thinking.effort = "high"
[providers.gateway]
type = "openai"
base_url = "https://gateway.test/v1/"
api_key = " gateway-key-1\\n"
custom_headers = { Authorization = "Bearer header-token", X-Team = "platform-team" }
[models.big]
provider = "gateway"
model = "big-1"
aliases = ["b"]
max_context_size = 50000
capabilities = ["thinking"]
temperature = 0.0
"""


def failure(*arguments, **options):
    with pytest.raises(WirecodeError) as caught:
        resolve(*arguments, **options)
    return f"{caught.value.code} {caught.value}"


def test_a_configured_model(configure):
    config, _ = configure(GATEWAY)
    model, access = resolve(config, KEYS)
    assert (model.alias, model.type, model.name, model.window) == ("big", "openai", "big-1", 50000)
    assert (model.base_url, model.effort) == ("https://gateway.test/v1", "high")
    assert model.options == {"temperature": 0.0}
    assert access.api_key == "gateway-key-1"
    assert resolve(config, {}, "b")[0].name == "big-1"
    other, access = resolve(config, {}, "gateway/org/small")
    assert (other.name, other.effort, access.api_key) == ("org/small", "", "gateway-key-1")


@pytest.mark.parametrize("variable", sorted(WITH_DEFAULT))
def test_one_usual_key_is_enough(variable):
    model, access = resolve(Config(), CLOUDS | {variable: "the-key"})
    assert variable in PRESETS[model.alias.partition("/")[0]].key_vars
    assert access.api_key == "the-key"


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_gets_its_own_key_and_another_server_gets_none(name):
    own = [KEYS[variable] for variable in PRESETS[name].key_vars] or [""]
    assert resolve(Config(), KEYS | CLOUDS, f"{name}/x")[1].api_key == own[0]
    model, access = resolve(Config(), KEYS | CLOUDS, f"{name}/x", base_url=MINE)
    assert model.base_url.startswith(MINE.removesuffix("/v1"))
    assert access.api_key == ""


def test_a_key_of_kimis_plan_goes_to_the_plans_host(configure):
    env = {"KIMI_API_KEY": "sk-kimi-abc"}
    saved, _ = configure('providers.kimi.api_key = "sk-kimi-abc"')
    for model, access in (
        resolve(Config(), env),
        resolve(Config(), env, "kimi/kimi-k3"),
        resolve(saved, {}, "kimi"),
    ):
        assert (model.base_url, model.name) == ("https://api.kimi.com/coding/v1", "k3")
        assert access.api_key == "sk-kimi-abc"
    assert resolve(Config(), env | {"KIMI_BASE_URL": MINE}, "kimi")[0].base_url == MINE


def test_a_base_url_variable_moves_the_key_with_it(configure):
    env = {"OPENAI_API_KEY": "proxy-key", "OPENAI_BASE_URL": MINE}
    model, access = resolve(Config(), env, "openai/x")
    assert (model.type, model.base_url, access.api_key) == ("openai", MINE, "proxy-key")
    refused = failure(Config(), env, "openai/x", base_url=PRESETS["openai"].base_url)
    assert refused.startswith("CONFIG openai/x: has no key")
    config, _ = configure('providers.openai.api_key = "saved-key"')
    model, access = resolve(config, env, "openai/x")
    assert (model.base_url, access.api_key) == (PRESETS["openai"].base_url, "saved-key")


@pytest.mark.parametrize(
    "url", ["https://third.test/v1", "https://api.openai.com.test/v1", "http://api.openai.com/v1"]
)
def test_a_compatible_provider_never_borrows_the_shells_key(configure, url):
    config, _ = configure(f'providers.openai = {{type = "openai", base_url = "{url}"}}')
    assert resolve(config, KEYS, "openai/x")[1].api_key == ""


def test_base_url_leaves_a_providers_secrets_behind_and_takes_its_own_key(configure):
    config, _ = configure(GATEWAY)
    env = {"KIMI_CODE_CUSTOM_HEADERS": "X-Token: ambient"}
    assert resolve(config, env)[1].headers["X-Token"] == "ambient"
    _, access = resolve(config, env, base_url=MINE)
    assert (access.api_key, access.headers) == ("", {})
    env = {"WIRECODE_API_KEY": "mine"}
    model, access = resolve(config, env, "Qwen/Qwen3", base_url=MINE)
    assert (model.type, model.name, access.api_key) == ("openai", "Qwen/Qwen3", "mine")
    assert resolve(config, env)[1].api_key == "gateway-key-1"


def test_a_key_can_come_from_a_variable_a_table_or_a_command(configure):
    config, _ = configure("""
        providers.a = {type = "anthropic", api_key_env = "WORK_KEY"}
        providers.b = {type = "kimi", env = {KIMI_API_KEY = "k", KIMI_BASE_URL = "https://b.test"}}
        providers.openai.api_key_command = "pass show openai"
    """)
    assert resolve(config, KEYS | {"WORK_KEY": "w"}, "a/x")[1].api_key == "w"
    assert "WORK_KEY, which is not set" in failure(config, KEYS, "a/x")
    model, access = resolve(config, KEYS, "b/x")
    assert (model.base_url, access.api_key) == ("https://b.test", "k")
    _, access = resolve(config, KEYS, "openai/x")
    assert (access.api_key, access.api_key_command) == ("", "pass show openai")


def test_kimi_model_variables_beat_the_default_and_lose_to_a_name(configure):
    config, _ = configure(GATEWAY)
    settings = {"NAME": "big", "API_KEY": "k", "BASE_URL": MINE, "MAX_CONTEXT_SIZE": "9000"}
    settings |= {"TOP_P": "0.5", "MAX_COMPLETION_TOKENS": "77", "THINKING_EFFORT": "LOW"}
    env = {f"KIMI_MODEL_{key}": value for key, value in settings.items()}
    model, access = resolve(config, env)
    assert (model.type, model.name, model.base_url, access.api_key) == ("kimi", "big", MINE, "k")
    assert (model.window, model.max_output, model.effort) == (9000, 77, "low")
    assert (model.capabilities, model.options) == (("image_in", "thinking"), {"top_p": 0.5})
    assert restore(config, env, model)[0] == model
    assert resolve(config, env, "big")[0].name == "big-1"
    for variable in ("PROVIDER_TYPE", "TOP_P", "BASE_URL", "MAX_CONTEXT_SIZE"):
        assert f"KIMI_MODEL_{variable}" in failure(config, env | {f"KIMI_MODEL_{variable}": "?"})


def test_the_thinking_table_applies_to_models_that_think(configure):
    config, _ = configure("""
        thinking = {enabled = false, keep = "off"}
        models.a = {provider = "ollama", model = "a", capabilities = ["thinking"], off_effort = "n"}
        models.b = {provider = "ollama", model = "b", price = {input = 1, output = 2.5}}
    """)
    a, b = (resolve(config, {}, name)[0] for name in "ab")
    assert (a.effort, a.options) == ("off", {"off_effort": "n", "thinking_keep": False})
    assert (b.effort, b.options["price"]) == ("", {"input": 1, "output": 2.5})
    assert resolve(config, {}, "a", effort="max")[0].effort == "max"


def test_resuming_keeps_flags_and_follows_the_file(configure):
    config, _ = configure(GATEWAY)
    ad_hoc, _ = resolve(config, KEYS, "openai/x", base_url=MINE, effort="low")
    logged = msgspec.json.decode(msgspec.json.encode(ad_hoc), type=Model)
    model, access = restore(config, KEYS, logged)
    assert (model, access.api_key) == (ad_hoc, "")
    moved, _ = configure(GATEWAY.replace("gateway.test", "new.test"))
    assert restore(moved, {}, resolve(config, {})[0])[0].base_url == "https://new.test/v1"


def test_vertex_is_addressed_by_project_and_location():
    env = {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": "us-central1"}
    assert google.endpoint(resolve(Config(), env, "vertexai/x")[0], "")[0].startswith(
        "https://us-central1-aiplatform.googleapis.com/v1beta1/projects/p/locations/us-central1/pub"
    )


def test_each_failure_says_what_to_do_and_quotes_no_secret(configure):
    assert failure(Config(), {}).startswith("NO_MODEL no model is set up: set a key")
    assert failure(Config(), {}, "nope").startswith('UNKNOWN_MODEL model "nope"')
    assert "set ANTHROPIC_API_KEY" in failure(Config(), {}, "anthropic/x")
    assert "http://" in failure(Config(), {}, "x", base_url="localhost:8080")
    assert "hunter2" not in failure(Config(), {}, "x", base_url="https://me:hunter2@a.test")
    message = failure(Config(), {"OPENAI_API_KEY": "hunter2…"})
    assert "HTTP headers" in message
    assert "hunter2" not in message
    config, _ = configure("""
        providers.login = {type = "kimi", base_url = "https://a.test", oauth = {key = "k"}}
        models.fast = {provider = "opnai", model = "x"}
    """)
    assert '"opnai", which is not defined (defined: login)' in failure(config, {}, "fast")
    assert "account login" in failure(config, {}, "login/x")


def test_the_picker_offers_each_usable_model_once(configure):
    config, _ = configure(GATEWAY)
    assert choices(config, {"KIMI_API_KEY": "k"}) == [
        "big",
        f"kimi/{PRESETS['kimi'].default_model}",
    ]


def test_keys_are_known_and_kept_from_commands(configure):
    config, _ = configure(GATEWAY + '[providers.w]\napi_key_env = "WORK"')
    env = {"PATH": "/bin", "WORK": "work-key-1", "OPENAI_API_KEY": "x", "COPY": "gateway-key-1"}
    assert secrets(config, env) == {"gateway-key-1", "header-token", "work-key-1"}
    assert child_env(config, env | KEYS) == {"PATH": "/bin"}


def test_a_login_does_not_follow_a_models_own_address():
    login = LoggedIn(api_key="key-from-login", login=LoginRef("openai", ""))
    models = {
        "same": ModelEntry("openai", "m", base_url="https://api.openai.com/v2"),
        "other": ModelEntry("openai", "m", base_url="http://127.0.0.1:9/v1"),
    }
    config = Config(providers={"openai": login}, models=models)
    assert resolve(config, {}, "same")[1].api_key == "key-from-login"
    access = resolve(config, {}, "other")[1]
    assert (access.api_key, access.login) == ("", None)
