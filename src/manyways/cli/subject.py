"""What a command runs: a program file, or a method by name."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from manyways.api import summary
from manyways.api.loading import adjusted, open_program
from manyways.api.tasks import load_fields
from manyways.cli.console import out, print_json
from manyways.cli.model_options import PointFlags
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.data.loading import Dataset, load
from manyways.data.options import DataOptions
from manyways.optimizers.forecast import workload
from manyways.optimizers.forecast.estimate import forecast
from manyways.optimizers.forecast.methods import method_workloads
from manyways.optimizers.forecast.workload import Workload
from manyways.optimizers.split import among_demos
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.asking.roles import Roles
from manyways.programs.baselines.methods import METHODS
from manyways.programs.spec import ProgramSpec, read_spec
from manyways.programs.way import WayOptions

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    spec: ProgramSpec | None
    """None for a method."""
    options: WayOptions

    @classmethod
    def find(cls, name: str, flags: PointFlags, settings: Mapping[str, str]) -> "Subject":
        if name in METHODS and not Path(name).is_file():
            if flags != PointFlags():
                raise InputError(
                    f"{name} has no front and no fitted confidence. Compile a program for those."
                )
            # With no search, the deepest plan is the one in use.
            renamed = {re.sub("^refine.depth$", "max_depth", key): value for key, value in settings.items()}
            return cls(name, None, WayOptions.parse(renamed))
        if name == "auto" and not Path(name).is_file():
            raise InputError("auto must be fitted first: manyways compile DATA --out program.json")
        if not Path(name).exists():
            raise InputError(f"{name} is neither a program file nor a method ({', '.join(METHODS)}).")
        if settings:
            raise InputError("--set shapes a method. A program file runs as it was compiled.")
        return cls(name, read_program(Path(name), flags), WayOptions())

    def reading(self, options: DataOptions) -> DataOptions:
        """A program reads answers as it did when it was fitted."""
        if self.spec is None:
            return options
        fitted = self.spec.task
        if options.answer_type not in (None, fitted.answer_type):
            raise InputError(
                f"{self.name} was compiled for the answer type {fitted.answer_type}. Drop --answer-type."
            )
        return replace(options, answer_type=fitted.answer_type)

    def load(self, source: str, options: DataOptions) -> Dataset:
        """Read questions with answers, under the names that a program gives its fields."""
        if self.spec is None:
            return load(source, options)
        task = self.spec.task
        dataset = load_fields(source, self.reading(options), task.input_fields, task.output_field)
        if shown := among_demos(self.spec, dataset.examples):
            logger.warning(
                "%d of these questions are among the demos of %s, with their answers, which flatters it.",
                len(shown),
                self.name,
            )
        return dataset

    def open(self, task: Task, roles: Roles, questions: Sequence[Question]) -> Reasoner:
        """A method may first look at the questions, which carry no answers."""
        if self.spec:
            return open_program(self.spec, roles)
        return roles.engine.run(METHODS[self.name].build(task, roles, self.options, questions))

    def workloads(self, questions: Sequence[Question]) -> list[Workload]:
        count = len(questions)
        if self.spec:
            return workload.of_program(self.spec, count)
        METHODS[self.name].check(questions)
        return method_workloads(self.name, self.options, count, count)


def read_program(path: Path, flags: PointFlags) -> ProgramSpec:
    return adjusted(read_spec(path), flags.point, flags.max_tokens_per_question, flags.min_confidence)


def show_forecast(
    loads: Sequence[Workload], task: Task, questions: Iterable[Question], roles: Roles, *, as_json: bool
) -> None:
    expected = forecast(loads, task, questions, roles)
    if as_json:
        print_json({"forecast": asdict(expected), "spent": spent_json(Usage())})
    else:
        summary.print_forecast(out, expected)


def spent_json(spent: Usage) -> dict[str, Any]:
    return {"calls": spent.calls, "tokens": spent.tokens, "cost": spent.cost}
