"""What tokens cost, from genai-prices' table or else the catalogue. Nothing is fetched."""

import importlib

from wirecode.llm import catalogue
from wirecode.llm.messages import Usage
from wirecode.llm.model import Model
from wirecode.llm.presets import PRESETS, offers_of
from wirecode.llm.routes import host_of, is_loopback


def might_have_price(model: Model) -> bool:
    """Whether `price` would consult the table, which is slow to import."""
    return "price" not in model.options and not is_loopback(host_of(model.base_url))


def load() -> None:
    """Import the table. Call this in a thread ahead of `price`."""
    importlib.import_module("genai_prices.data")


def price(model: Model, usage: Usage) -> float | None:
    """Dollars, or None if this model's price at this endpoint is unknown."""
    if (rates := model.options.get("price")) is not None:
        return _at_rates(rates, usage)
    if not might_have_price(model):
        return None
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    url = model.base_url or "https://aiplatform.googleapis.com"
    try:
        return float(genai_prices.calc_price(counted, model.name, provider_api_url=url).total_price)
    except (LookupError, ValueError):
        rates = _listed_rates(model)
        return _at_rates(rates, usage) if rates else None


def _listed_rates(model: Model) -> dict[str, float]:
    host = host_of(model.base_url)
    for preset in PRESETS.values():
        if preset.cloud == model.cloud and (model.cloud or host_of(preset.base_url) == host):
            return catalogue.describe(model.name, offers_of(preset)).price
    return {}


def _at_rates(rates: dict[str, float], usage: Usage) -> float:
    plain = rates.get("input", 0)
    millionths = (
        max(0, usage.input - usage.cache_read - usage.cache_write) * plain
        + usage.cache_read * rates.get("cache_read", plain)
        + usage.cache_write * rates.get("cache_write", plain)
        + usage.output * rates.get("output", 0)
    )
    return millionths / 1e6
