import pytest

from manyways.core.errors import InputError
from manyways.optimizers.fitting.settings import SearchSettings


def test_pairs_are_read_over_the_base():
    settings = SearchSettings.parse({"refine-depth": "0", "race": "false", "seed": "2"}, seed=1, trials=5)
    assert (settings.refine_depth, settings.race, settings.seed, settings.trials) == (0, False, 2, 5)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("treshold", "0.9", "Did you mean threshold"),
        ("threshold", "95", "less than or equal to 1"),
        ("token_price", "nan", "finite"),
        ("selector", "best", "'sequential'"),
        ("trials", "0", "Cannot set trials to '0'"),
    ],
)
def test_a_wrong_pair_is_named(key, value, message):
    with pytest.raises(InputError, match=message):
        SearchSettings.parse({key: value})
