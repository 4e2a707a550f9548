"""The rows of a refit. Old rows keep their roles and their order, so that their stored replies are found.

A row that the program was ever fitted on is never a test question.
"""

import hashlib
import json
import logging
from collections.abc import Hashable, Sequence
from itertools import chain

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Example
from manyways.core.text import counted
from manyways.core.twins import twin_key
from manyways.optimizers.presets import preset_for
from manyways.optimizers.search import race_order
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.shown import demos_in, shown_answers
from manyways.optimizers.split import Split, fingerprint, fingerprints, split
from manyways.programs.file import ProgramSpec
from manyways.programs.history import History
from manyways.programs.learning.training_set import TrainingRow
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way

logger = logging.getLogger(__name__)

_MOST_GROWTH = 4
"""Once the rows have grown to this many times those of the last race, its decisions are too old to keep."""
_UNRECORDED = (
    "This program, or one that it was refitted from, did not record its dev questions, so some may be test "
    "questions now. The policy is fitted anew without them, but they once helped to choose its ways, so the "
    "score may be a little high. To be sure, test on rows that are newer than that program."
)


def without_deleted_rows(spec: ProgramSpec, examples: Sequence[Example]) -> tuple[ProgramSpec, list[str]]:
    """Drop the held rows that the user deleted: the examples lack them, but have most of their batch."""
    given, deleted = set(map(_mark, examples)), set[str]()
    for batch in spec.history.sources if spec.history else ():
        deleted |= absent if 2 * len(absent := batch - given) < len(batch) else set()
    if not (keys := {row.twin_key for row in spec.training_set.rows if deleted and _mark(row) in deleted}):
        return spec, []
    note = (
        f"The refit dropped {counted(len(keys), 'row')} that the examples no longer have. To retire a label "
        f"too, list the others with {option('labels')}."
    )
    return spec.model_copy(update={"training_set": spec.training_set.without(keys)}), [note]


def held_examples(spec: ProgramSpec, examples: Sequence[Example]) -> list[Example]:
    """Return the other labelled rows that a program holds, so that its policy is fitted on those too."""
    # A held row has its texts and one answer, which is not all that such examples are scored by.
    if spec.reference or any(e.also_right or e.question.grid or e.question.objects for e in examples):
        return []
    given = {twin_key(example.question) for example in examples}
    held = (row for row in spec.training_set.rows if not row.by_model and row.twin_key not in given)
    return [Example(f"held {number}", row.question, row.answer) for number, row in enumerate(held, 1)]


def refit_split(
    spec: ProgramSpec,
    examples: Sequence[Example],
    test: Sequence[Example] | None,
    share: float,
    settings: CompileSettings,
    current: Sequence[Way],
) -> tuple[Split, list[str]]:
    """Split a refit's examples, and return the notes that its result needs. `current` may bring new demos."""
    history = spec.history or History(is_complete=not preset_for(spec.method).is_searched)
    fitted = {*history.fitted, *spec.taught, *map(_mark, spec.training_set.rows)}
    demos = demos_in([*spec.ways, *current])
    shown = set(map(id, shown_answers([*examples, *(test or ())], spec.task, demos, spec.taught)))

    def may_test(example: Example) -> bool:
        return id(example) not in shown and fitted.isdisjoint(fingerprints(example.question))

    unseen = test and list(filter(may_test, test))
    if test and not unseen:
        raise InputError(
            "The program was fitted on every test question, so they cannot measure it. Give "
            f"{option('test')} other rows, or drop it."
        )
    if lost := len(test or ()) - len(unseen or ()):
        logger.warning("Left out of the test set, as the program was fitted on them: %d question(s).", lost)
    rows = split(examples, unseen, share=0, seed=settings.seed)
    if test is None and share:
        aside = _set_aside(rows.dev, set(map(_mark, filter(may_test, rows.dev))), history, share, settings)
        rest, tested = (tuple(e for e in rows.dev if (_mark(e) in aside) == side) for side in (False, True))
        rows = Split(rest, tested)
    dev, training = (tuple(e for e in rows.dev if (id(e) in shown) == side) for side in (False, True))
    if not dev:
        raise InputError("No question is left to fit on, besides the program's demos and the test. Add some.")

    if history.batches and len(rows.dev) > _MOST_GROWTH * len(history.batches[0]):
        history = history.restarted()
    notes = [_UNRECORDED] if rows.test and not history.is_complete else []
    if 2 * len(rows.dev) < sum(map(len, history.sources)):
        notes.append(
            f"The policy was fitted on only {counted(len(dev), 'row')}. Give the earlier examples too: their "
            "stored replies cost nothing."
        )
    if share and not rows.test:
        notes.append(f"It was fitted on all these rows before. To test it, add rows or {option('test')}.")
    dev = _in_old_order(dev, history, settings) if history.batches else dev
    return Split(dev, rows.test, training, earlier=history), notes


def history_after(rows: Split, settings: CompileSettings) -> History:
    """Return the history of a program that was compiled on these rows."""
    earlier, raced = rows.earlier, (rows.dev[n] for n in race_order(len(rows.dev), settings))
    placed = set[str]().union(*earlier.batches)
    batch = tuple(mark for mark in dict.fromkeys(map(_mark, (*raced, *rows.training))) if mark not in placed)
    changes = {
        "batches": tuple(filter(None, (*earlier.batches, batch))),
        "trained": tuple(sorted({*earlier.trained, *map(_mark, rows.unlabelled)})),
        "tested": tuple(dict.fromkeys((*map(_mark, rows.test), *earlier.tested))),
        "finalists": None,
    }
    return earlier.model_copy(update=changes)


def race_setup(ways: Sequence[Way], settings: CompileSettings, roles: Roles) -> str:
    """Hash all that a race's decisions rest on, besides its rows."""
    models = sorted({roles.model(named=way.model).resolved for way in ways})
    pins = settings.race, settings.sizes, settings.depths, settings.metric, settings.target_precision
    setup = json.dumps([[way.to_json() for way in ways], models, pins], sort_keys=True)
    return hashlib.sha256(setup.encode()).hexdigest()[:16]


def batches_of(rows: Split, history: History) -> list[list[Hashable]]:
    """Return the batches of a refit's history, with each row that is at hand as its twin key."""
    keys = {_mark(e): twin_key(e.question) for e in (*rows.dev, *rows.training) if rows.earlier.batches}
    return [[keys.get(mark, mark) for mark in batch] for batch in history.batches if keys]


def _set_aside(
    shuffled: Sequence[Example], unseen: set[str], history: History, share: float, settings: CompileSettings
) -> set[str]:
    """Return the test questions: those of earlier tests, and the usual share of the new rows."""
    marks, known = list(dict.fromkeys(map(_mark, shuffled))), history.fitted.union(history.tested)
    old = [mark for mark in history.tested if mark in unseen]
    new = [mark for mark in marks if mark not in known]
    count = round(min(share, (settings.most_tested or len(marks)) / len(marks)) * len(new))
    new = [mark for mark in new if mark in unseen][: max(count, not old)]
    # If last month's test set comes back as the examples, most of it is there to be fitted on.
    most = len(old) if 2 * len(old) < len(marks) else round(share * len(marks)) - len(new)
    return {*old[: max(most, not new)], *new}


def _in_old_order(dev: Sequence[Example], history: History, settings: CompileSettings) -> tuple[Example, ...]:
    """Arrange the rows so that the race, after its own shuffle, meets each batch in that batch's order.

    The batches are interleaved in proportion. So new rows get their share of a race that stops early, and
    the old rows that it reaches are among those that it reached before.
    """
    twins: dict[str, list[Example]] = {}
    for example in dev:
        twins.setdefault(_mark(example), []).append(example)
    batches = [[e for mark in batch for e in twins.pop(mark, ())] for batch in history.batches]
    batches.append([e for new in twins.values() for e in new])
    places = {id(e): n / len(batch) for batch in batches for n, e in enumerate(batch, 1)}
    raced = sorted(chain(*batches), key=lambda example: places[id(example)])
    by_place = dict(zip(race_order(len(dev), settings), raced, strict=True))
    return tuple(by_place[place] for place in range(len(dev)))


def _mark(row: Example | TrainingRow) -> str:
    return fingerprint(row.question)
