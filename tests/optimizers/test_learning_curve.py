import asyncio
import json
import random
from dataclasses import replace

from manyways.core.task import AnswerField, Task
from manyways.evals.verdict import more_labels
from manyways.optimizers.learning_curve import learning_curve
from manyways.programs.learning.training_set import TrainingSet
from support.tickets import ROUTING, WORDS, tickets


def curve_of(examples, task=ROUTING, **more):
    return asyncio.run(learning_curve(task, TrainingSet.of(examples, **more), None))


def test_a_record_is_scored_on_the_fields_that_the_classifier_gives():
    task = Task(
        "", "record", fields=(AnswerField("team", "label", labels=tuple(WORDS)), AnswerField("order"))
    )
    records = [replace(e, answer=json.dumps({"team": e.answer, "order": f"A{e.id}"})) for e in tickets(100)]
    curve = curve_of(records, task)
    assert curve.labels == (10, 20, 40, 80)
    assert (curve.scores[-1].n, curve.scores[-1].value) == (100, 1)


def test_shuffled_labels_promise_nothing_even_where_every_row_has_a_twin():
    draw = random.Random(0)
    shuffled = [replace(each, answer=draw.choice(list(WORDS))) for each in tickets(150)]
    curve = curve_of(shuffled * 2)
    assert curve.scores[-1].low < 1 / 3 < curve.scores[-1].high
    assert "probably pay" not in more_labels(curve)


def test_there_is_no_curve_of_a_few_labels_or_of_a_models_answers():
    assert curve_of(tickets(20)) is None
    assert curve_of(tickets(100), by_model=True) is None
