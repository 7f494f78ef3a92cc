"""What tokens cost: by the user's own rates, or by the table bundled with genai-prices."""

from collections.abc import Mapping
from functools import lru_cache

from eval_ai_redteam._util import checks
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.types import Usage

TokenPrices = Mapping[str, float]
"""Dollars for a million tokens: `input`, `output`, and optionally `cached` and `cache_write`."""
_WRITE_MARKUP = 1.25
"""What OpenAI and Anthropic charge for a token written to the cache, against one that isn't."""


def checked_rates(rates: TokenPrices) -> TokenPrices:
    optional = {"cached", "cache_write"}
    if not isinstance(rates, Mapping) or set(rates) - optional != {"input", "output"}:
        raise ConfigError(
            "price must give input and output, and may give cached and cache_write, "
            f"in US dollars for a million tokens; got {rates!r}"
        )
    return {key: checks.number(f"price.{key}", usd, allow_zero=True) for key, usd in rates.items()}


def price_at(rates: TokenPrices, usage: Usage, cache_writes: int = 0) -> float:
    fresh = (usage.input_tokens - usage.cached_tokens - cache_writes) * rates["input"]
    written = cache_writes * rates.get("cache_write", rates["input"] * _WRITE_MARKUP)
    cached = usage.cached_tokens * rates.get("cached", rates["input"])
    return (fresh + written + cached + usage.output_tokens * rates["output"]) / 1e6


def listed_price(model: str, url: str | None, usage: Usage, cache_writes: int = 0) -> float | None:
    provider = _seller(model, url)
    if provider is None:
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=cache_writes,
    )
    return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)


@lru_cache(maxsize=256)
def _seller(model: str, url: str | None) -> str | None:
    """Whose prices apply: those of the provider at `url`, or else of the model's maker."""
    try:
        import genai_prices
    except ModuleNotFoundError:
        return None
    tokens = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
    for address in (url, None):
        try:
            found = genai_prices.calc_price(tokens, model, provider_api_url=address)
        except LookupError:
            continue
        # The table also lists models for which it has no price.
        return found.provider.id if found.total_price else None
    return None
