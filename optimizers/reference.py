"""A trusted model's answers in place of labels, so that a compile can seek agreement with it."""

import logging
from dataclasses import dataclass, replace

from manyways.answers import read_golds
from manyways.core.concurrency import map_in_order
from manyways.core.display import money
from manyways.core.errors import ManywaysError
from manyways.core.spelling import option
from manyways.core.task import Example, Task
from manyways.core.usage import total
from manyways.data.classes import warn_of_closed_lists
from manyways.optimizers.split import Split
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import chain_of_thought

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Reference:
    """The model to agree with."""

    model: ModelChoice
    infers_type: bool = False
    """Whether nothing else tells the answer type, so that its answers must."""

    async def label(self, task: Task, split: Split, roles: Roles) -> tuple[Task, Split, str]:
        """Return the task, the questions with this model's answers as their gold, and a note of its price."""
        way = chain_of_thought(task)
        table = Panel(task, [way], JudgeSpec(), replace(roles, solver=self.model))
        examples = [*split.dev, *split.test, *split.training]
        asked = map_in_order(lambda each: table.answer(way.name, each.question), examples, width=roles.width)
        cells = [cell async for cell in asked]
        answered = [
            (e, cell.answer) for e, cell in zip(examples, cells, strict=True) if cell.answer is not None
        ]
        if missing := len(examples) - len(answered):
            message = f"The reference gave no answer to {missing} of {len(examples)} questions"
            if missing > len(answered):
                raise ManywaysError(
                    f"{message}. Check {option('answer_type')} and {option('task')}, or choose another model."
                )
            logger.warning("%s, which are left out.", message)
        answers = [answer for _, answer in answered]
        if self.infers_type:
            column = read_golds(answers)
            task = replace(
                task,
                answer_type=column.answer_type,
                labels=column.labels,
                labels_inferred=column.labels_inferred,
                units=column.units,
            )
            warn_of_closed_lists(task)
            answers = list(column.answers)
        gold = {id(each): answer for (each, _), answer in zip(answered, answers, strict=True)}

        def labelled(side: tuple[Example, ...]) -> tuple[Example, ...]:
            return tuple(replace(e, answer=gold[id(e)], also_right=()) for e in side if id(e) in gold)

        spent, n = total(cell.usage for cell in cells), len(cells)
        price = money(spent.cost / n) if spent.cost else f"{spent.tokens / n:,.0f} tokens"
        note = f"The reference model's own chain of thought takes {price} a question."
        dev, test, training = map(labelled, (split.dev, split.test, split.training))
        return task, replace(split, dev=dev, test=test, training=training), note
