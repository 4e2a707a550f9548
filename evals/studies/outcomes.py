"""The outcome of each question by id, as CSV, and the tables that follow from that file alone."""

import csv
from pathlib import Path

from manyways.core.errors import InputError
from manyways.core.files import replacing
from manyways.data.writers import Header, writer_for
from manyways.evals.metrics import QuestionScore
from manyways.evals.studies.analyses import auto_evolve
from manyways.evals.studies.tables import ACROSS_SETS, ResultSection, ScoresBySet, main_tables

COLUMNS = ("data", "id", "method", "correct", "calls", "tokens", "oracle")
_TRUTH = {"1": True, "0": False, "": None}


def write_outcomes(sets: ScoresBySet, path: Path) -> None:
    with replacing(path) as draft, writer_for(path)(draft, Header(()), COLUMNS) as write:
        for data, methods in sets.items():
            for method, scores in methods.items():
                for score in scores:
                    correct = "" if score.grade is None else int(score.grade)
                    values = data, score.id, method, correct, score.calls, score.tokens, int(score.oracle)
                    write({}, dict(zip(COLUMNS, values, strict=True)))


def read_outcomes(path: Path) -> ScoresBySet:
    sets: dict[str, dict[str, dict[str, QuestionScore]]] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            if tuple(next(rows, ())) != COLUMNS:
                raise InputError(f"{path} is not a study's outcomes: its header must be {','.join(COLUMNS)}.")
            for row in filter(None, rows):
                data, method, score = _read(row, f"{path}, line {rows.line_num}")
                if sets.setdefault(data, {}).setdefault(method, {}).setdefault(score.id, score) is not score:
                    raise InputError(
                        f"{path}, line {rows.line_num} repeats {score.id} of {method}. Remove it."
                    )
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. Name the outcomes.csv that a study wrote.") from None
    if not sets:
        raise InputError(f"{path} has no rows below its header. Run the study further.")
    return {
        data: {m: list(scores.values()) for m, scores in methods.items()} for data, methods in sets.items()
    }


def recompute(path: Path) -> list[ResultSection]:
    """Rebuild the tables of methods and of BIG-Bench Hard from an outcomes file."""
    sets = read_outcomes(path)
    across = [*auto_evolve.per_task(sets), *auto_evolve.per_category(sets)]
    sections = [ResultSection(data, main_tables(methods)) for data, methods in sets.items()]
    return [ResultSection(ACROSS_SETS, across), *sections] if across else sections


def _read(row: list[str], place: str) -> tuple[str, str, QuestionScore]:
    match row:
        case [data, id, method, "1" | "0" | "" as correct, calls, tokens, "1" | "0" as oracle] if (
            calls.isdecimal() and tokens.isdecimal()
        ):
            return data, method, QuestionScore(id, _TRUTH[correct], int(calls), int(tokens), oracle == "1")
    raise InputError(
        f"{place} is damaged. It needs {len(COLUMNS)} values: `correct` is 1, 0 or empty, "
        "`oracle` is 1 or 0, and `calls` and `tokens` are whole numbers."
    )
