"""The rows of a refit. Old rows keep their roles and their order, so that their stored replies are found.

A row that the program was ever fitted on is never a test question.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Hashable, Sequence
from itertools import chain

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Example
from manyways.core.text import counted
from manyways.core.twins import twin_key
from manyways.optimizers.presets import preset_for
from manyways.optimizers.search import race_order
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, fingerprint, fingerprints, shown_answers, split
from manyways.programs.file import ProgramSpec
from manyways.programs.history import History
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


def with_held_rows(
    spec: ProgramSpec, examples: Sequence[Example], *, can_score: bool
) -> tuple[ProgramSpec, tuple[Example, ...], list[str]]:
    """Settle what becomes of the labelled rows that a program holds and the examples lack.

    Examples that have most of its rows are the whole set, so the others were deleted. Otherwise they add to
    it, and the held rows join them if `can_score`. Returns the program, the examples, and notes.
    """
    held = [row for row in spec.training_set.rows if not (row.by_model or spec.reference)]
    given = set(map(_key, examples))
    absent = [row for row in held if row.twin_key not in given]
    rows = counted(len(absent), "row")
    if absent and 2 * len(absent) < len(held):
        kept = spec.training_set.without({row.twin_key for row in absent})
        note = f"The refit dropped {rows} that the program held and the examples no longer have."
        return spec.model_copy(update={"training_set": kept}), tuple(examples), [note]
    if not (absent and can_score):
        return spec, tuple(examples), []
    joined = (Example(f"held {n}", row.question, row.answer) for n, row in enumerate(absent, 1))
    return spec, (*examples, *joined), [f"The refit also used {rows} that the program held."]


def refit_split(
    spec: ProgramSpec,
    examples: Sequence[Example],
    test: Sequence[Example] | None,
    share: float,
    settings: CompileSettings,
) -> tuple[Split, list[str]]:
    """Split a refit's examples, and return the notes that its result needs."""
    history = spec.history or History(is_complete=not preset_for(spec.method).is_searched)
    fitted = {*history.fitted, *spec.taught, *(fingerprint(r.question) for r in spec.training_set.rows)}
    demos = [demo for way in spec.prompts for demo in way.demos]
    shown = set(map(id, shown_answers([*examples, *(test or ())], spec.task, demos, spec.taught)))

    def may_test(example: Example) -> bool:
        return id(example) not in shown and fitted.isdisjoint(fingerprints(example.question))

    rows = split(examples, test and _only(may_test, test), share=0, seed=settings.seed)
    if test is None and share:
        aside = _set_aside(rows.dev, set(map(_mark, filter(may_test, rows.dev))), history, share, settings)
        rows = Split(*(tuple(e for e in rows.dev if (_mark(e) in aside) == side) for side in (False, True)))
    dev, training = (tuple(e for e in rows.dev if (id(e) in shown) == side) for side in (False, True))
    if not dev:
        raise InputError("No question is left to fit on, besides the program's demos and the test. Add some.")

    if history.batches and len(rows.dev) > _MOST_GROWTH * len(history.batches[0]):
        history = history.restarted()
    notes = [_UNRECORDED] if rows.test and not history.is_complete else []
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
        "trained": tuple(sorted({*earlier.trained, *map(_mark, rows.unlabelled)}.difference(batch))),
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
    keys = {_mark(e): _key(e) for e in (*rows.dev, *rows.training)} if rows.earlier.batches else {}
    return [[keys.get(mark, mark) for mark in batch] for batch in history.batches if keys]


def _only(may_test: Callable[[Example], bool], test: Sequence[Example]) -> list[Example]:
    if not (kept := list(filter(may_test, test))):
        raise InputError(
            "The program was fitted on every test question, so they cannot measure it. Give "
            f"{option('test')} other rows, or drop it."
        )
    if dropped := len(test) - len(kept):
        logger.warning(
            "Left out of the test set, as the program was fitted on them: %d question(s).", dropped
        )
    return kept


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


def _mark(example: Example) -> str:
    return fingerprint(example.question)


def _key(example: Example) -> tuple[str, ...]:
    return twin_key(example.question)
