"""outcomes.csv: the outcome of each question by id, and the tables that can be recomputed from it."""

import csv
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from manyways.core.errors import CallFailed, InputError
from manyways.core.task import Example, Question
from manyways.core.usage import Usage
from manyways.data.answering import write_answers
from manyways.evals.evaluate import Outcome
from manyways.evals.experiments import tables
from manyways.evals.experiments.analyses.auto_evolve import per_category, per_task
from manyways.evals.experiments.tables import ResultSection, ScoresBySet


class _Line(BaseModel, allow_inf_nan=False):
    data: str
    id: str = ""
    method: str
    correct: float | None = Field(None, ge=0, le=1)
    """The grade. It is empty after an outage."""
    calls: int = Field(ge=0)
    tokens: int = Field(ge=0)
    oracle: float = Field(ge=0, le=1)
    cost: float | None = Field(None, ge=0)
    """Files of the first release lack this column."""

    def outcome(self) -> Outcome:
        example, usage = Example(self.id, Question({})), Usage(self.calls, 0, self.tokens, self.cost)
        error = CallFailed("An outage took this question.") if self.correct is None else None
        return Outcome(example, None, self.correct or 0.0, usage, error, way_grades={"best": self.oracle})


COLUMNS = tuple(_Line.model_fields)


def write_outcomes(sets: ScoresBySet, path: Path) -> None:
    with write_answers(path, (), COLUMNS) as writer:
        for data, methods in sets.items():
            for method, scores in methods.items():
                for each in scores.outcomes:
                    grade, usage = None if each.lost else _written(each.grade), each.usage
                    spent = usage.calls, usage.tokens, _written(each.oracle), usage.cost
                    writer.write({}, (data, each.example.id, method, grade, *spent))


def _written(grade: float) -> float:
    return int(grade) if grade in (0, 1) else grade


def read_outcomes(path: Path) -> ScoresBySet:
    sets: dict[str, dict[str, dict[str, Outcome]]] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            if (header := tuple(next(rows, ()))) not in (COLUMNS, COLUMNS[:-1]):
                raise InputError(f"{path} is not a study's outcomes: its header must be {','.join(COLUMNS)}.")
            for row in filter(None, rows):
                cells = zip(header, row, strict=True) if len(row) == len(header) else ()
                line = _Line.model_validate({name: text for name, text in cells if text})
                outcomes = sets.setdefault(line.data, {}).setdefault(line.method, {})
                if line.id in outcomes:
                    raise InputError(f"{path}, line {rows.line_num} repeats the id {line.id}. Remove it.")
                outcomes[line.id] = line.outcome()
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. Name the outcomes.csv that a study wrote.") from None
    except ValidationError:
        raise InputError(
            f"{path}, line {rows.line_num} is damaged. It needs {len(header)} values: `correct` is from 0 to "
            "1 or empty, `oracle` is from 0 to 1, and `calls` and `tokens` are whole numbers."
        ) from None
    if not sets:
        raise InputError(f"{path} has no rows below its header. Run the study further.")
    return {
        data: {tables.renamed(method): tables.joined(each.values()) for method, each in methods.items()}
        for data, methods in sets.items()
    }


def recompute(path: Path) -> list[ResultSection]:
    """Rebuild the tables of methods and of BIG-Bench Hard from an outcomes file."""
    sets = read_outcomes(path)
    sections = [ResultSection.of(data, tables.main_tables(each), {data: each}) for data, each in sets.items()]
    across = [*per_task(sets), *per_category(sets), *tables.pooled_tables(sets)]
    return [ResultSection.of(tables.ACROSS_SETS, across, sets), *sections] if across else sections
