"""Times the whole `manyways tune` command, tracking included: 500 trials, 500 questions, 40 ways.

python -m benchmarks.search
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from manyways.evals.recorded import Candidate, RecordedQuestion

_GROUPS = 4
_WRONG_ANSWERS = 6


def simulate(questions: int, ways: int, seed: int) -> list[RecordedQuestion]:
    """Draw ways of unequal skill and length, in groups that err together, on questions of unequal ease.

    Such a table has a size that no recording has. It measures the search, not any model.
    """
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
        records.append(
            RecordedQuestion(id=str(question), gold="0", answer_type="number", candidates=candidates)
        )
    return records


def main() -> None:
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    command = [sys.executable, "-m", "manyways", "tune", "table.jsonl"]
    with tempfile.TemporaryDirectory() as folder:
        lines = (record.model_dump_json() for record in simulate(500, 40, seed=0))
        Path(folder, "table.jsonl").write_text("\n".join(lines))
        for tracking in ("--no-track", "--track"):
            before, started = os.times(), time.perf_counter()
            arguments = [*command, "--trials", "500", tracking]
            subprocess.run(arguments, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
            after = os.times()
            cpu = after.children_user + after.children_system - before.children_user - before.children_system
            print(f"{tracking}: {cpu:.1f} s of CPU, {time.perf_counter() - started:.1f} s on the clock")


if __name__ == "__main__":
    main()
