import subprocess
import sys

import pytest

from wirecode.config.models import resolve
from wirecode.config.schema import Config
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model
from wirecode.llm.presets import PRESETS
from wirecode.llm.prices import price

USAGE = Usage(input=100_000, output=10_000, cache_read=50_000, cache_write=20_000)


def test_cached_tokens_are_priced_once_at_their_own_rate():
    claude = Model("m", "anthropic", "claude-haiku-4-5", "https://api.anthropic.com", 1)
    assert price(claude, USAGE) == pytest.approx(0.03 + 0.005 + 0.025 + 0.05)
    rates = {"input": 2, "output": 10, "cache_read": 1}
    local = Model("m", "openai", "m", "http://localhost/v1", 1, options={"price": rates})
    assert price(local, USAGE) == pytest.approx(0.1 + 0.05 + 0.1)


BY_THE_TOKEN = {name for name, preset in PRESETS.items() if preset.default_model} - {"kimi-code"}


@pytest.mark.parametrize("name", sorted(BY_THE_TOKEN))
def test_every_default_model_has_a_price(name):
    env = dict.fromkeys(PRESETS[name].key_vars, "key") | {"AWS_REGION": "us-east-1"}
    assert price(resolve(Config(), env, name)[0], USAGE) > 0


def test_an_unknown_model_or_endpoint_has_none():
    assert price(Model("m", "openai", "made-up", "https://api.openai.com/v1", 1), USAGE) is None
    assert price(Model("m", "openai", "gpt-5", "https://models.example/v1", 1), USAGE) is None


def test_a_local_request_imports_no_price_table_and_no_other_protocol(env):
    program = """
import sys
from wirecode.llm import client, encoder, messages, model, prices
local = model.Model("m", "openai", "gpt-5", "http://127.0.0.1:1/v1", 1)
encoder.Encoder(local, "", [], "", bytes)
assert not prices.might_have_price(local) and prices.price(local, messages.Usage()) is None
print(*sys.modules)
"""
    loaded = set(
        subprocess.check_output([sys.executable, "-c", program], env=env, text=True).split()
    )
    assert "wirecode.llm.chat" in loaded
    assert not loaded & {"genai_prices", "python_socks", "google", "wirecode.llm.anthropic"}
