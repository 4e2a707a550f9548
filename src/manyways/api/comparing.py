"""`manyways.compare` and `manyways compare`: plan a comparison, run it, and report it."""

import html
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dspy

from manyways.api.entries import entry_of, files_read, open_job, own_model, plan, spent_since
from manyways.api.eval_report import warn_of_truncation
from manyways.api.metric import Metric
from manyways.api.modules.student import programs_in
from manyways.api.progress import Stages
from manyways.api.results import evaluation_json, gain_json
from manyways.api.rows import question_table
from manyways.core.display import PlainConsole, shorten
from manyways.core.errors import InputError
from manyways.core.files import check_outputs
from manyways.core.settings import check_keywords, comma_separated
from manyways.core.spelling import option
from manyways.core.text import counted, visible
from manyways.core.text_table import TextTable
from manyways.core.usage import Caps
from manyways.data.options import DataOptions, data_options
from manyways.evals.comparison import AUTO, COT, PEERS, SELF_CONSISTENCY, Comparison, MethodResult
from manyways.evals.experiments.compare import Entry, Experiment
from manyways.evals.report.file import check_replaceable, make_report
from manyways.evals.report.page import report_page
from manyways.evals.report.tables import auto_tables, comparison_table, set_up_line
from manyways.optimizers import tracking
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.shown import seen_by
from manyways.programs.lm.roles import ModelChoice, Roles

if TYPE_CHECKING:
    import pandas

_COLUMNS = ("model", "score", "interval", "cost_per_question", "tokens_per_question", "calls_per_question")


class CompareResult(dspy.Prediction):
    """The figures of `manyways compare --json` as attributes. It prints as the command's tables do."""

    _comparison: Comparison

    @property
    def table(self) -> "pandas.DataFrame":
        """A row for each entry, by its label: its score, its price, and its gain over the baseline."""
        import pandas

        rows = {}
        for entry in self.entries:
            gain = entry["gain"] or {}
            paired = {
                "against": gain.get("against"),
                "gain": gain.get("value"),
                "p_value": gain.get("p_value"),
            }
            rows[entry["label"]] = {name: entry[name] for name in _COLUMNS} | paired
        return pandas.DataFrame.from_dict(rows, orient="index")

    @property
    def answers(self) -> "pandas.DataFrame":
        """A row for each entry and question."""
        import pandas

        return pandas.DataFrame(_answers(self._comparison))

    def blocks(self) -> list[TextTable | str]:
        """Return the tables and the sentences for a terminal."""
        comparison = self._comparison
        failures = (result.failures.effect(label) for label, result in comparison.evaluations.items())
        tables = comparison_table(comparison).without("Failed"), *auto_tables(comparison)
        return [*tables, *filter(None, [set_up_line(comparison), *failures, comparison.verdict])]

    def check(self) -> None:
        """Raise `ModelError` if failed calls leave the comparison without a sound result."""
        self._comparison.check()

    def __repr__(self) -> str:
        console = PlainConsole()
        texts = (
            b if isinstance(b, str) else "".join(s.text for s in console.render(b)) for b in self.blocks()
        )
        return "\n".join(visible(line.rstrip()) for text in texts for line in text.splitlines())

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(b)}</p>" if isinstance(b, str) else b.html() for b in self.blocks())


def compare(
    examples: Any,
    methods: Mapping[str, Any] | Iterable[Any],
    *,
    against: Any = None,
    metric: Metric | str | None = None,
    dev: Any = None,
    models: Sequence[ModelChoice] = (),
    equal_tokens: bool = False,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    track: bool = True,
    model: ModelChoice = None,
    teacher: ModelChoice = None,
    judge: ModelChoice = None,
    config: str | Path | None = None,
    concurrency: int | None = None,
    seed: int = 0,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
    max_cost: float | None = None,
    store: bool = True,
    progress: bool = True,
    **data: Any,
) -> CompareResult:
    """Score programs, methods and DSPy modules on the same questions, each against one baseline.

    The options of the metric, the models, the budget and the data are those of `manyways.evaluate`.

    Args:
        examples: The test set, in any form that `manyways.compile` takes.
        methods: A list, or a dict by label, of anything that `manyways.evaluate` scores.
        against: The baseline: one of those labels, or a further entry, such as an earlier run's rows. The
            default is your own prompt or first module, or else "cot", which is then added.
        dev: What `auto` and the other methods that learn are fitted on. The default is half of `examples`.
        models: Run every entry on each of these.
        equal_tokens: Also run Self-Consistency with the tokens of the most expensive entry.
        task: The task in your own words, for the methods.
        settings: The methods' settings, as `--set` gives them.
        out: A file to write the HTML report to.
        track: Whether to log an MLflow run.
        teacher: The model that writes formats, plans and instructions.

    Returns:
        The keys of `manyways compare --json` as attributes, such as `verdict`, and two DataFrames: `table`
        has a row for each entry, and `answers` one for each entry and question.

    Example:
        >>> result = manyways.compare("test.csv", {"mine": MyModule(), "new": program, "cot": "cot"})
        >>> print(result)  # gains are against "mine"
        >>> result.table.loc["new", ["gain", "p_value", "cost_per_question"]]
    """
    check_keywords(data, [*(compare.__kwdefaults__ or ()), *(data_options.__kwdefaults__ or ())])
    caps, path = Caps(max_calls, max_total_tokens, max_cost), Path(out) if out else None
    if not isinstance(methods, Mapping):
        methods = [methods] if isinstance(methods, dspy.Module | Path) else list(comma_separated(methods))
    given = [*(methods.values() if isinstance(methods, Mapping) else methods), against]
    with open_job(given, config, concurrency, caps, store, seed) as roles:
        before, roles = roles.engine.spent, Roles(roles.engine, model, teacher, judge)
        experiment = plan_comparison(
            methods,
            examples,
            roles,
            data_options(seed=seed, **data),
            out=path,
            settings=settings or {},
            against=against,
            models=comma_separated(models),
            dev=dev,
            equal_tokens=equal_tokens,
            metric=metric,
            definition=task,
        )
        result, _ = run_comparison(experiment, out=path, track=track, progress=progress)
        result.spent = spent_since(before, roles)
    result.check()
    return result


def plan_comparison(
    methods: Mapping[str, Any] | Iterable[Any],
    examples: Any,
    roles: Roles,
    options: DataOptions,
    *,
    out: Path | None,
    settings: Mapping[str, Any],
    against: Any = None,
    models: Sequence[ModelChoice] = (),
    dev: Any = None,
    equal_tokens: bool = False,
    metric: Metric | str | None = None,
    definition: str | None = None,
) -> Experiment:
    """Read the data, add the baselines, and check every entry. It makes no call."""
    if roles.solver and models:
        raise InputError(f"Give {option('model')} or {option('models')}, not both.")
    entries = _with_baselines(
        _entries(methods, against, roles), roles, len(models), equal_tokens=equal_tokens
    )
    check_outputs(out, inputs=[examples, dev, *files_read(entries, options)])
    if (settings or definition) and not any(entry.method for entry in entries):
        raise InputError(
            f"A program or a module runs as it is. Drop {option('settings')} and {option('task')}."
        )
    metric = metric or settings.get("metric")
    chosen = CompileSettings.read({"seed": options.seed, **settings})
    entries = _on_models([replace(entry, settings=chosen) for entry in entries], roles, models)
    experiment = plan(entries, examples, options, dev=dev, definition=definition, metric=metric)
    return replace(experiment, equal_tokens=equal_tokens)


def run_comparison(
    experiment: Experiment, *, out: Path | None, track: bool, progress: bool = True
) -> tuple[CompareResult, tracking.Tracked | None]:
    """Run the experiment, write the report and log the run."""
    if out:
        check_replaceable(out)
    track, engine = track and tracking.prepare(), experiment.entries[0].roles.engine
    questions = len(experiment.test.examples)
    with Stages(engine, shown=progress) as stages:
        stages.start(f"Comparing {len(experiment.entries)} entries on {counted(questions, 'question')}")
        for entry in experiment.entries:
            entry.roles.on_reply = stages.advance
        for entry in experiment.entries:
            if scorer := experiment.scorers.get(entry.label):  # on this thread, so that Ctrl-C stops it
                model = own.model().name if (own := own_model(entry)) else entry.roles.default or ""
                experiment.results[entry.label] = MethodResult(entry.label, entry.name, model, None, scorer())
        comparison = engine.run(experiment.run())
    warn_of_truncation(comparison.evaluations)
    if all(result.failed == questions for result in comparison.evaluations.values()):
        comparison.check()
    artifacts, report = dict[str, str](), None
    if out or track:
        artifacts, report = make_report(lambda: report_page(comparison=comparison), out)
    tracked = tracking.track(_record(comparison, experiment, artifacts)) if track else None
    kept = {"report": report and str(report), "mlflow_run_id": tracked and tracked.run_id}
    result = CompareResult(_as_json(comparison) | kept)
    result._comparison = comparison
    return result, tracked


def _entries(methods: Mapping[str, Any] | Iterable[Any], against: Any, roles: Roles) -> list[Entry]:
    """Label the entries, and mark the baseline: the one that is named, or else what the user runs now."""
    pairs = list(methods.items()) if isinstance(methods, Mapping) else [("", each) for each in methods]
    if not pairs:
        raise InputError("There is nothing to compare. Give programs, names of methods or modules.")

    def is_named(label: str, given: Any) -> bool:
        names = [label, str(given) if isinstance(given, str | Path) else None]
        return given is against or (isinstance(against, str | Path) and str(against) in names)

    if against is not None and not any(starmap(is_named, pairs)):
        pairs.insert(0, ("", against))
    entries, seen = [], Counter(label for label, _ in pairs)
    for label, given in pairs:
        entry = entry_of(given, roles)
        seen[entry.name] += not label
        numbered = entry.name if seen[entry.name] == 1 else f"{entry.name} {seen[entry.name]}"
        entries.append(replace(entry, label=str(label) or numbered))
    baselines = [entry for entry, pair in zip(entries, pairs, strict=True) if is_named(*pair)]
    baselines += [entry for entry in entries if entry.rows is not None or entry.prompt]
    modules = (entry for entry in entries if entry.module is not None)
    baselines += sorted(modules, key=lambda entry: bool(programs_in(entry.module)))
    return [replace(entry, is_baseline=bool(baselines) and entry is baselines[0]) for entry in entries]


def _with_baselines(entries: list[Entry], roles: Roles, models: int, *, equal_tokens: bool) -> list[Entry]:
    def added(method: str, *, wanted: bool) -> list[Entry]:
        is_there = any(method in (entry.method, entry.label) for entry in entries)
        return [Entry(method, method, roles)] if wanted and not is_there else []

    auto = added(AUTO, wanted=any(entry.method in PEERS for entry in entries))
    entries = [*auto, *entries, *added(SELF_CONSISTENCY, wanted=equal_tokens)]
    needs_cot = not any(entry.is_baseline for entry in entries) if len(entries) > 1 else models < 2
    return [*added(COT, wanted=needs_cot), *entries]


def _on_models(entries: Sequence[Entry], roles: Roles, models: Sequence[ModelChoice]) -> list[Entry]:
    """Put each entry on each model. With none named, a program runs on its own, and the methods there too."""
    own = {} if models else {entry.label: found for entry in entries if (found := own_model(entry))}
    places = [replace(roles, solver=model) for model in models] or [roles] * bool(roles.solver)
    by_name = {each.model().name: each for each in places or own.values()} or {"": roles}
    placed = [entry for entry in entries if entry.rows is not None]
    for name, there in by_name.items():
        for entry in entries:
            label = f"{entry.label} on {name}" if len(by_name) > 1 else entry.label
            if entry.label in own and (roles.solver or own[entry.label].model().name == name):
                placed.append(replace(entry, label=label))
            elif entry.label not in own and entry.rows is None:
                placed.append(replace(entry, label=label, roles=there))
    return placed


def _answers(comparison: Comparison) -> list[dict[str, Any]]:
    entries = comparison.entries
    return [{"entry": entry.label, **row} for entry in entries for row in question_table(entry.evaluation)]


def _record(comparison: Comparison, experiment: Experiment, artifacts: dict[str, str]) -> tracking.RunRecord:
    entries, first = comparison.entries, comparison.entries[0].evaluation
    asked = (entry.own_roles for entry in experiment.entries if entry.label not in experiment.scorers)
    models = {model.name: model for model in map(Roles.model, asked)}
    methods = " vs ".join(dict.fromkeys(Path(entry.name).name for entry in entries))
    spent = experiment.entries[0].roles.engine.spent
    # A score on questions that a program was compiled on must not be logged under a test score's name.
    seen = {e.label for e in experiment.entries if e.spec and seen_by(e.spec, experiment.test.examples)}
    metrics = {
        f"{entry.label}_{'dev_' * (entry.label in seen)}{name}": value
        for entry in entries
        for name, value in _metrics(entry).items()
    }
    return tracking.RunRecord(
        name=f"{shorten(methods, 80)} on {Path(comparison.data).name} ({', '.join(models)})",
        params={
            "data": comparison.data,
            "questions": len(first.outcomes),
            "entries": ", ".join(comparison.evaluations),
            "models": ", ".join(models),
            "resolved_models": ", ".join(name for model in models.values() for name in model.resolved),
            "answer_type": comparison.task.answer_type,
            "metric": first.metric,
        },
        metrics=metrics | tracking.spending(spent),
        artifacts=artifacts,
        tables={"questions": _answers(comparison)},
        data=tracking.DataSetInfo.of(comparison.data, experiment.test.examples),
    )


def _metrics(entry: MethodResult) -> dict[str, float | None]:
    result, figures = entry.evaluation, evaluation_json(entry.evaluation)
    found: dict[str, float | None] = {"coverage": result.coverage}
    found |= {name: figures[name] for name in ("failed", "fallbacks", "oracle")}
    if result.scored:
        found |= {name: figures[f"{name}_per_question"] for name in ("tokens", "calls", "cost")}
        found |= tracking.score("accuracy" if result.metric == "macro-f1" else result.metric, result.accuracy)
        found |= tracking.score("macro-f1", result.macro_f1) if result.has_classes else {}
    if entry.gain:
        found |= {"gain": entry.gain.gain.value, "p_value": entry.gain.p_value}
    if entry.set_up.calls:
        found |= {f"set_up_{name}": getattr(entry.set_up, name) for name in ("calls", "tokens", "cost")}
    return found


def _as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "data": comparison.data,
        "questions": len(comparison.entries[0].evaluation.outcomes),
        "entries": [
            {
                "label": entry.label,
                "method": entry.name,
                "model": entry.model,
                **evaluation_json(entry.evaluation),
                "set_up": asdict(entry.set_up),
                "gain": gain_json(entry.gain, entry.against),
                "gain_of_auto": gain_json(comparison.gain_of_auto(entry), entry.label),
            }
            for entry in comparison.entries
        ],
        "verdict": comparison.verdict,
    }
