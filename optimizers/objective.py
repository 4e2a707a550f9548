"""The Optuna study: one objective over set size, depth, selector and threshold, scored by replay.

A trial makes no model call. It is scored on two values, accuracy and spending per question.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import cast

import optuna
from optuna.samplers import BaseSampler, NSGAIISampler

from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings, Selector
from manyways.optimizers.fitting.space import LOW_THRESHOLDS, THRESHOLDS, TrialParams, format_counts, is_plain
from manyways.optimizers.fitting.storage import DIRECTIONS, quiet
from manyways.optimizers.fitting.validation import CrossValidation, SingleWay, TrialResult

_POPULATION = 20
_SINGLE_WAY = "single_way"
"""The user attribute of a trial that asks one way alone."""


class Objective:
    """Builds a policy from a trial's parameters, and returns its cross-validated accuracy and spending."""

    def __init__(self, validation: CrossValidation, settings: SearchSettings, *, judge: bool) -> None:
        """List the values that the table's ways and the user's pins allow. `judge` says it has ratings."""
        self.results: list[TrialResult] = []
        """The result of each trial, by its number."""
        self.shortlist: list[TrialResult] = []
        """The single ways that a user would take without a search: the first, the best and a free one."""
        self.best_single: TrialResult | None = None
        """The best paid way alone, unless a pin rules it out."""
        self._validation, self._settings, self._judge = validation, settings, judge

        ways = validation.table.ways
        prices = validation.table.prices(settings.unit)[[not way.free for way in ways]]
        self._formats = format_counts(ways)
        self._plans = Counter(way.depth for way in ways if way.depth is not None)
        self._plain = sum(map(is_plain, ways))
        self._prices_differ = len(set(prices)) > 1
        self._most_samples = max([1, *self._formats.values(), *self._plans.values()])

        pinned = settings.pinned_selector
        self.selectors: Sequence[Selector] = (pinned,) if pinned else ("sequential", "vote", "eq5-labels")
        # Only the sequential selector can weigh a free way by its scores, and stop after it.
        has_free = any(way.free for way in ways) and "sequential" in self.selectors
        self._free_ways = (True,) if not len(prices) else (True, False) if has_free else (False,)
        # With no plain way, a trial with no format and no plan would have nothing to ask.
        least = int(bool(self._formats) and not self._plain and not settings.depths)
        self.sizes = [size for size in settings.sizes or range(len(self._formats) + 1) if size >= least]
        no_plan = (None,) if self._formats or self._plain or not self._plans else ()
        self.depths: Sequence[int | None] = settings.depths or (*no_plan, *sorted(self._plans))
        thresholds = (*LOW_THRESHOLDS, *THRESHOLDS) if has_free else THRESHOLDS
        self.thresholds = thresholds if settings.threshold is None else (settings.threshold,)

    def __call__(self, trial: optuna.Trial) -> tuple[float, float]:
        params = self.suggest(trial)
        if single := trial.user_attrs.get(_SINGLE_WAY):
            result = self._validation.measure_alone(params, single)
            if single != "cheapest" or not result.spend:
                self.shortlist.append(result)
            if single == "best":
                self.best_single = result
        else:
            result = self._validation.measure(params)
        self.results.append(result)
        return result.accuracy, result.spend

    def suggest(self, trial: optuna.Trial) -> TrialParams:
        """Ask the trial for each parameter that can have an effect, given those before it."""
        free_ways = self._free_ways[0]
        if len(self._free_ways) > 1:
            free_ways = trial.suggest_categorical("free_ways", self._free_ways)
        if self._settings.sizes:
            size = trial.suggest_categorical("format_set_size", self.sizes)
        else:
            size = trial.suggest_int("format_set_size", 0 if free_ways else self.sizes[0], self.sizes[-1])
        depth = cast("int | None", trial.suggest_categorical("refine_depth", self.depths))
        groups = size + (depth is not None)

        plain_ways, samples = 0, 1
        if self._plain:
            plain_ways = trial.suggest_int("plain_ways", 0 if groups or free_ways else 1, self._plain)
        has_samples = (size and max(self._formats.values()) > 1) or (
            depth is not None and self._plans[depth] > 1
        )
        if has_samples and self._settings.method != "auto-evolve":
            samples = trial.suggest_int("samples", 1, self._most_samples)

        selector = self.selectors[0]
        if not free_ways:
            selector = cast(Selector, trial.suggest_categorical("selector", self.selectors))
        per_price, threshold, judge = False, None, selector in SCORE_SELECTORS
        is_ordered = selector not in ("eq5-labels", "eq5-scores") and _SINGLE_WAY not in trial.user_attrs
        if self._prices_differ and is_ordered:
            per_price = trial.suggest_categorical("per_price", (False, True))
        if selector == "sequential":
            threshold = _middle(self.thresholds)
            if groups * samples + plain_ways + free_ways > 1:
                threshold = trial.suggest_categorical("threshold", self.thresholds)
                judge = self._judge and trial.suggest_categorical("judge", (False, True))
        return TrialParams(selector, size, depth, plain_ways, samples, per_price, threshold, judge, free_ways)

    def known_points(self) -> Iterator[tuple[TrialParams, SingleWay | None]]:
        """Yield the trials that are worth running whatever the sampler thinks.

        These are single ways, and the policy over all ways with one parameter swept. The depth is swept
        first, and the other sweeps keep to the best depth, so run each trial before taking the next.
        """
        yield from self._single_ways("first", "best")
        middle = _middle(self.thresholds)
        widest = TrialParams(
            selector=self.selectors[0],
            format_set_size=self.sizes[-1],
            refine_depth=None,
            plain_ways=self._plain,
            samples=self._most_samples,
            per_price=self._prices_differ,
            threshold=middle,
            judge=self._judge,
            free_ways=self._free_ways[0],
        )
        yield from ((replace(widest, refine_depth=depth), None) for depth in self.depths)
        best = max(self.results, key=lambda result: result.accuracy)
        widest = replace(widest, refine_depth=best.params.refine_depth)
        # The sweeps order ways by merit, so none asks a cheap and weak way alone. A limit may call for it.
        if self._prices_differ:
            yield from self._single_ways("cheapest")

        place = self.thresholds.index
        outward = sorted(self.thresholds, key=lambda threshold: abs(place(threshold) - place(middle)))
        sweeps = [
            replace(widest, per_price=per_price, threshold=threshold, free_ways=free_ways)
            for per_price in ((False, True) if self._prices_differ else (False,))
            for threshold in (outward if widest.selector == "sequential" else [middle])
            for free_ways in self._free_ways
            if free_ways or threshold not in LOW_THRESHOLDS or len(outward) == 1
        ]
        if widest.free_ways and 0 in (self._settings.sizes or [0]) and None in self.depths:
            sweeps.insert(0, replace(widest, format_set_size=0, refine_depth=None, plain_ways=0))
        sweeps += [replace(widest, format_set_size=size) for size in self.sizes]
        yield from ((params, None) for params in sweeps if params != widest)

    def _single_ways(self, *singles: SingleWay) -> Iterator[tuple[TrialParams, SingleWay]]:
        """Yield the parameters that describe each of these ways alone, unless a pin rules it out."""
        is_allowed = self._settings.method == "auto" and "vote" in self.selectors and False in self._free_ways
        for single in singles if is_allowed else ():
            params = TrialParams("vote", 0, None).describing([self._validation.single_way(single)])
            if params.format_set_size in self.sizes and params.refine_depth in self.depths:
                yield params, single


async def optimize(
    objective: Objective, settings: SearchSettings, sampler: BaseSampler | None = None
) -> optuna.Study:
    """Run `settings.trials` trials in memory: the known good points first, and then the sampler's."""
    # TPE takes longer to suggest a trial than a replay takes to score it.
    sampler = sampler or NSGAIISampler(population_size=_POPULATION, seed=settings.seed % 2**32)
    known = objective.known_points()
    with quiet():
        study = optuna.create_study(directions=DIRECTIONS, sampler=sampler)
        for _ in range(settings.trials):
            if point := next(known, None):
                params, single = point
                study.enqueue_trial(asdict(params), user_attrs={_SINGLE_WAY: single} if single else None)
            # One trial at a time in a thread, so that the event loop stays free and Ctrl-C is heard.
            await asyncio.to_thread(_run_trial, study, objective)
    return study


def _run_trial(study: optuna.Study, objective: Objective) -> None:
    # A sampler sees the earlier trials through a cache that `ask` renews for its own thread only.
    trial = study.ask()
    study.tell(trial, objective(trial))


def _middle(values: Sequence[float]) -> float:
    return values[len(values) // 2]
