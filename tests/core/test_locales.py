import pytest

from manyways.core import locales
from manyways.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "locale", "plain"),
    [
        ("1.250 €", "de_DE", "1250 €"),
        ("1,250", "de_DE", "1.250"),
        ("1,250", "en_US", "1250"),
        ("1.250", "de_CH", "1.250"),
        ("1.250", None, "1.250"),
        ("0.125, 12.50, 1.250,75 and 1.250.000", "de_DE", "0.125, 12.50, 1.250,75 and 1.250.000"),
    ],
)
def test_a_locale_settles_only_the_numbers_that_have_two_readings(text, locale, plain):
    assert locales.plain_numbers(text, locale) == plain


@pytest.mark.parametrize(
    ("text", "locale", "iso"),
    [
        ("on 03/04/2024.", "en_GB", "on 2024-04-03."),
        ("03/04/2024", "en_US", "2024-03-04"),
        ("03/04/2024", None, "03/04/2024"),
        ("03/04/2024", "ja_JP", "03/04/2024"),
        ("24/03/04", "ja_JP", "2024-03-04"),
        ("12/28/2017", "en_GB", "2017-12-28"),
        ("19-09-17", None, "2017-09-19"),
        ("11.02.18", "en_US", "2018-02-11"),
        ("15/APR/2017 and 30 DEC 17", None, "2017-04-15 and 2017-12-30"),
        ("5 października 2024", "pl_PL", "2024-10-05"),
        ("2024-03-04, 1.2.10, 31/02/2024", "de_DE", "2024-03-04, 1.2.10, 31/02/2024"),
    ],
)
def test_dates_are_rewritten_where_they_have_one_reading(text, locale, iso):
    assert locales.iso_dates(text, locale) == iso


def test_a_locale_is_named_in_any_spelling_and_an_unknown_one_is_refused():
    assert locales.locale_named("de-de") == "de_DE"
    with pytest.raises(InputError, match=r"such as en_US.*'German'"):
        locales.locale_named("German")
