"""The report: one offline HTML page, whose sections appear where there is data for them.

Every value is escaped, and the page's content security policy lets nothing run or load.
"""

import base64
import functools
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from manyways.core.display import interval, mean_calls, money, percent, shorten
from manyways.core.intervals import PairedGain
from manyways.core.text import clip, counted
from manyways.core.text_table import TextTable
from manyways.evals.comparison import Comparison, ranked
from manyways.evals.metrics import SCORE_NAMES, score_heading
from manyways.evals.report import tables
from manyways.evals.report.file import BRIEF, VERSION, subject_of
from manyways.evals.report.plots import curves, front_chart, learning_chart
from manyways.evals.report.questions import dev_questions, mean_score, tested_questions
from manyways.evals.report.ways import shown_ways
from manyways.evals.table import Table
from manyways.evals.verdict import headline, more_labels
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.wrong_labels import WrongLabels
from manyways.programs.baselines.voting import FEWEST_SAMPLES
from manyways.programs.evidence import SELF_CONSISTENCY, Evidence, LearningCurve, Measured
from manyways.programs.file import ProgramSpec

_FOLDER = Path(__file__).parent
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_MOST_CLASSES = 200


@dataclass(frozen=True, slots=True)
class _Scores:
    """The scores on the test questions, whether a program file or a comparison holds them."""

    verdict: str = ""
    table: TextTable | None = None
    methods: Sequence[Measured] = ()
    """In the order of the table's rows, by the names that the page shows."""
    lead: int = 0
    """The position of the method that the verdict is about."""
    baselines: Sequence[str] = ()
    gains: Mapping[str, PairedGain] = field(default_factory=dict)
    """The lead's gain over its baselines, by their names."""


def report_page(
    *,
    spec: ProgramSpec | None = None,
    fit: Fit | None = None,
    comparison: Comparison | None = None,
    dev: Table | None = None,
    learning_curve: LearningCurve | None = None,
    wrong_labels: WrongLabels | None = None,
    title: str = "",
    notes: Sequence[str] = (),
    brief: bool = False,
) -> str:
    """Build the page from results that are already paid for. It calls no model and no user's metric.

    Args:
        spec: The program, with its front and its evidence.
        fit: The search's trials, and its grid of size by depth.
        comparison: Several methods on the test questions. Beside `spec` or `fit`, the first is the program.
        dev: The replies that the search rests on.
        learning_curve: The classifier's, where there is no `spec` to hold it.
        wrong_labels: The rows whose gold answers are in doubt.
        title: What the page is about, where neither `spec` nor `comparison` says so.
        notes: Sentences to show under the verdict.
        brief: Whether `spec` was read from a file, so that a compile's full page may exist elsewhere.
    """
    policy = spec.policy if spec else fit.chosen.policy if fit else None
    front = spec.front if spec else fit.front if fit else ()
    if spec and not (spec.front_is_current and any(point.tokens or point.accuracy for point in front)):
        front = ()  # its ways have changed since, or the budget ran out before it was measured
    if spec:
        scores = _scores_of_evidence(spec.evidence) if spec.evidence and spec.evidence.methods else _Scores()
        metric = tables.metric_of(spec)
        notes = [*notes, *spec.notes, *(spec.evidence.notes if spec.evidence else ())]
    else:
        scores = _scores_of_comparison(comparison, has_program=fit is not None) if comparison else _Scores()
        metric = comparison.entries[0].evaluation.metric if comparison else dev.metric if dev else "accuracy"
        notes = [*notes, *(fit.notes if fit else ())]

    # A comparison of methods has no policy of its own: each entry is a program.
    entries = comparison.entries if comparison and not policy else ()
    tested = comparison and tested_questions(comparison, has_program=policy is not None)
    threshold = spec.min_confidence if spec else (fit and fit.min_confidence) or 0.0
    on_dev = dev_questions(dev, policy, threshold) if dev and policy and (not spec or spec.labelled) else None
    programs = {"": spec} if spec else {entry.label: entry.spec for entry in entries if entry.spec}
    best = comparison.entries[scores.lead].evaluation if comparison and scores.methods else None
    abstains, trials = bool(spec and spec.targets.target_precision), fit.trials if fit else ()

    stamp = subject_of(spec.to_json().encode(errors="backslashreplace")) if spec else "results"
    return _render(
        subject=BRIEF if brief else stamp,
        title=title or _title(spec, comparison),
        task=spec.task if spec else comparison.task if comparison else None,
        spec=spec,
        fit=fit,
        headline=headline(spec) if spec else None,
        notes=notes,
        measure=SCORE_NAMES[metric],
        heading=score_heading(metric),
        scores=scores,
        policy=policy,
        chosen=next((point for point in front if point.policy == policy), None),
        front=front,
        chart=front_chart(scores.methods, scores.baselines, front, policy, trials, score_heading(metric)),
        front_table=tables.front_table(front, policy, metric, abstains=abstains) if policy else None,
        set_up=tables.set_up_line(comparison) if comparison else "",
        against_auto=tables.auto_tables(comparison) if comparison else [],
        breakdown=tables.breakdown_tables(best, _MOST_CLASSES) if best else [],
        curves=[curve for entry in entries for curve in curves(entry)],
        learning_curve=spec.learning_curve if spec else learning_curve,
        question_sets=[each for each in (tested, on_dev) if each],
        dev=on_dev,
        programs=programs,
        wrong_labels=wrong_labels,
    )


def _scores_of_evidence(evidence: Evidence) -> _Scores:
    names, verdict = dict(tables.NAMES), evidence.verdict
    vote = next((each for each in evidence.methods if each.name == SELF_CONSISTENCY), None)
    if vote and not evidence.fingerprint and round(vote.calls) < FEWEST_SAMPLES:
        # The first release called even two samples Self-Consistency, though they make no vote.
        names[vote.name] = f"{counted(round(vote.calls), 'sample')} of chain of thought"
        verdict = re.sub(r"Self-Consistency( at equal \w+)?", names[vote.name], verdict)
    methods = [each.model_copy(update={"name": names.get(each.name, each.name)}) for each in evidence.methods]
    gains = {names.get(name, name): gain for name, gain in evidence.gains.items()}
    table = tables.evidence_table(evidence.model_copy(update={"methods": methods, "gains": gains}))
    return _Scores(verdict, table, methods, 0, [each.name for each in methods[1:]], gains)


def _scores_of_comparison(comparison: Comparison, *, has_program: bool) -> _Scores:
    """Lead with the best entry. With `has_program`, lead with the first: the others are its baselines."""
    entries, results = comparison.entries, comparison.evaluations
    labels = list(results)
    lead = entries[0] if has_program else (ranked(entries) or entries)[0]
    baselines = labels[1:] if has_program else [entry.against for entry in entries if entry.against]
    against = baselines if has_program else [lead.against] if lead.against else []
    gains = {label: gain for label in against if (gain := lead.evaluation.gain_over(results[label]))}
    methods = [result.measured(label) for label, result in results.items()]
    table = tables.comparison_table(comparison)
    return _Scores(comparison.verdict, table, methods, labels.index(lead.label), baselines, gains)


def _title(spec: ProgramSpec | None, comparison: Comparison | None) -> str:
    if spec:
        return f"{spec.method} on {spec.model}" if spec.model else spec.method
    models = ", ".join(dict.fromkeys(entry.model for entry in comparison.entries)) if comparison else ""
    return f"comparison on {comparison.data} · {models}" if comparison else ""


def _render(**values: object) -> str:
    style = (_FOLDER / "style.css").read_text(encoding="utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = _environment().get_template("page.html")
    page = template.render(version=VERSION, style=style, style_hash=style_hash, **values)
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", page)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent,
        points=lambda gain: f"{100 * gain:+.1f}".replace("-", "\N{MINUS SIGN}") if gain else "0.0",
        interval=interval,
        whole="{:,.0f}".format,
        money=money,
        mean_calls=mean_calls,
        price=tables.price_of,
        counted=counted,
        mean_score=mean_score,
        learning_chart=learning_chart,
        more_labels=more_labels,
        shown_ways=shown_ways,
        clip=clip,
        shorten=shorten,
        policy_sentence=tables.policy_sentence,
    )
    return environment
