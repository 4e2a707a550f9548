"""Simulated tables, for sizes that no recording has. They measure the search, not any model."""

import numpy as np

from manyways.optimizers.recorded.file import Candidate, Record

_GROUPS = 4
_WRONG_ANSWERS = 6


def simulate(questions: int, ways: int, seed: int) -> list[Record]:
    """Ways of unequal skill and length, on questions of unequal difficulty, in groups that err together."""
    random = np.random.default_rng(seed)
    skill, length = random.normal(0.8, 0.6, ways), random.lognormal(5.3, 0.4, ways)
    group = random.integers(_GROUPS, size=ways)
    records = []
    for question in range(questions):
        ease = random.normal(0, 1.5) + random.normal(0, 1, _GROUPS)[group]
        right = random.logistic(size=ways) < skill + ease
        shared, own = random.integers(_WRONG_ANSWERS, size=_GROUPS)[group], random.integers(50, size=ways)
        answers = np.where(right, 0, 1 + np.where(random.random(ways) < 0.5, shared, own))
        tokens = length * random.lognormal(0, 0.3, ways)
        candidates = tuple(
            Candidate(
                format=f"f{way}",
                answer=str(answers[way]),
                prompt_tokens=100,
                completion_tokens=int(tokens[way]),
            )
            for way in range(ways)
        )
        records.append(Record(id=str(question), gold="0", answer_type="number", candidates=candidates))
    return records
