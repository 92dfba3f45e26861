import pytest
from pydantic import ValidationError

from agents.llm.prices import Prices
from agents.llm.settings import PriceSettings
from store.events.bee import Usage
from store.events.session import Price

MILLION = 1_000_000


def test_a_configured_price_outranks_the_list_and_its_ceiling_is_the_highest_input():
    prices = Prices({"openai:gpt-5.6": PriceSettings(input=1, output=4, cache_write=1.25)})

    assert prices.ceiling("openai:gpt-5.6") == Price(input=1.25, output=4)


def test_cached_tokens_with_no_price_of_their_own_cost_as_input():
    prices = Prices({"lab:model": PriceSettings(input=2, output=0)})

    assert prices.cost("lab:model", Usage(input=MILLION, cache_read=10, cache_write=10)) == 2


@pytest.mark.parametrize("name", ["openai-chat:smol", "lab:gpt-5.6", "ollama:llama3"])
def test_a_model_that_its_provider_does_not_list_has_no_price(name):
    assert Prices({}).ceiling(name) is None
    assert Prices({}).cost(name, Usage(input=1)) is None


@pytest.mark.parametrize(
    "name", ["anthropic:claude-sonnet-4-5", "openai-chat:gpt-5.6", "deepseek:deepseek-chat"]
)
@pytest.mark.parametrize("cached", [{}, {"cache_read": MILLION}, {"cache_write": MILLION}])
def test_no_listed_cost_passes_the_ceiling_however_long_the_context(name, cached):
    prices = Prices({})
    ceiling = prices.ceiling(name)

    cost = prices.cost(name, Usage(input=MILLION, output=MILLION, **cached))

    assert 0 < cost <= ceiling.input + ceiling.output + 1e-9


@pytest.mark.parametrize("price", [-1, float("nan"), float("inf")])
def test_a_price_that_would_defeat_the_budget_is_refused(price):
    with pytest.raises(ValidationError):
        PriceSettings(input=price, output=1)
