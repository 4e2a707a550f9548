import pytest

from manyways.core.errors import InputError
from manyways.optimizers.fitting.settings import SearchSettings


def test_pairs_are_read_over_the_base():
    settings = SearchSettings.parse({"refine-depth": "0", "race": "false", "seed": "2"}, seed=1, trials=5)
    assert (settings.refine_depth, settings.race, settings.seed, settings.trials) == (0, False, 2, 5)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (3, 3),
        ("3", 3),
        ("3..3", 3),
        ("2..4", (2, 3, 4)),
        ("4, 0,2", (0, 2, 4)),
        (range(2), (0, 1)),
        (None, None),
    ],
)
def test_a_size_is_a_number_a_range_or_a_list_and_survives_json(given, read):
    settings = SearchSettings.parse({"format_set_size": given})
    assert settings.format_set_size == read
    assert SearchSettings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("treshold", "0.9", "Did you mean threshold"),
        ("threshold", "95", "less than or equal to 1"),
        ("token_price", "nan", "finite"),
        ("selector", "best", "'sequential'"),
        ("format_set_size", "8..2", "a range such as 2..8"),
        ("format_set_size", "-1", "from 0 to 999"),
        ("refine_depth", "0..99999999999", "Cannot set refine_depth"),
        ("refine_depth", [], "a list such as"),
        ("trials", "0", "Cannot set trials to '0'"),
    ],
)
def test_a_wrong_pair_is_named(key, value, message):
    with pytest.raises(InputError, match=message):
        SearchSettings.parse({key: value})
