import pytest

from manyways.core.errors import InputError
from manyways.core.keywords import naming_keywords


@pytest.mark.parametrize(
    ("written", "reworded"),
    [
        ("Name it with --answer-column.", "Name it with answer_column=."),
        ("Give --question-column NAME or --from.", "Give question_column=NAME or start_from=."),
        ("Use --method auto-evolve, or --no-track.", "Use method='auto-evolve', or track=False."),
        ("Or --set unit=tokens.", "Or settings={'unit': 'tokens'}."),
        ("The cell '--help' and a --- rule stay.", "The cell '--help' and a --- rule stay."),
    ],
)
def test_flags_become_keywords(written, reworded):
    with pytest.raises(InputError) as raised, naming_keywords():
        raise InputError(written)
    assert str(raised.value) == reworded
