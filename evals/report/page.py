"""The report: one offline HTML page, whose sections appear where there is data for them.

Every value is escaped, and the page's content security policy lets nothing run or load.
"""

import base64
import functools
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from manyways.core.display import interval, money, percent, shorten
from manyways.core.text import clip, counted
from manyways.evals.comparison import Comparison
from manyways.evals.metrics import SCORE_NAMES, score_heading
from manyways.evals.report import tables
from manyways.evals.report.file import BRIEF, VERSION, subject_of
from manyways.evals.report.plots import curves, front_chart
from manyways.evals.report.questions import dev_questions, tested_questions
from manyways.evals.report.scores import Scores
from manyways.evals.report.ways import ShownWays
from manyways.evals.table import Table
from manyways.evals.verdict import headline
from manyways.optimizers.fitting.results import Fit
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.point import Point

_FOLDER = Path(__file__).parent
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_MOST_CLASSES = 200


def report_page(
    *,
    spec: ProgramSpec | None = None,
    fit: Fit | None = None,
    comparison: Comparison | None = None,
    dev: Table | None = None,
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
        title: What the page is about, where neither `spec` nor `comparison` says so.
        notes: Sentences to show under the verdict.
        brief: Whether `spec` was read from a file, so that a compile's full page may exist elsewhere.
    """
    policy = spec.policy if spec else fit.chosen.policy if fit else None
    front = _measured_front(spec) if spec else fit.front if fit else ()
    if spec:
        scores, metric = Scores.of_evidence(spec.evidence), tables.metric_of(spec)
        notes = [*notes, *spec.notes, *(spec.evidence.notes if spec.evidence else ())]
    else:
        scores = Scores.of_comparison(comparison, has_program=fit is not None)
        metric = comparison.entries[0].evaluation.metric if comparison else dev.metric if dev else "accuracy"
        notes = [*notes, *(fit.notes if fit else ())]

    # A comparison of methods has no policy of its own: each entry is a program.
    entries = comparison.entries if comparison and not policy else ()
    tested = comparison and tested_questions(comparison, has_program=policy is not None)
    threshold = spec.min_confidence if spec else (fit and fit.min_confidence) or 0.0
    on_dev = dev_questions(dev, policy, threshold) if dev and policy and (not spec or spec.labelled) else None
    programs = {"": spec} if spec else {entry.label: entry.spec for entry in entries if entry.spec}
    best = comparison.entries[scores.lead].evaluation if comparison and scores else None
    abstains = bool(spec and spec.targets.target_precision)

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
        chart=front_chart(scores, front, policy, fit.trials if fit else (), metric),
        front_table=tables.front_table(front, policy, metric, abstains=abstains) if policy else None,
        set_up=tables.set_up_line(comparison) if comparison else "",
        against_auto=tables.auto_tables(comparison) if comparison else [],
        breakdown=tables.breakdown_tables(best, _MOST_CLASSES) if best else [],
        curves=[curve for entry in entries for curve in curves(entry)],
        question_sets=[each for each in (tested, on_dev) if each and each.lines],
        dev=on_dev,
        programs={label: ShownWays.of(each) for label, each in programs.items()},
    )


def _measured_front(spec: ProgramSpec) -> tuple[Point, ...]:
    """Return the front, unless the budget ran out before it was measured, or its ways have changed since."""
    is_measured = any(point.tokens or point.accuracy for point in spec.front)
    return spec.front if is_measured and spec.front_is_current else ()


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
        price=tables.price_of,
        counted=counted,
        clip=clip,
        shorten=shorten,
        policy_sentence=tables.policy_sentence,
    )
    return environment
