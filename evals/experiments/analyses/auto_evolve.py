"""The analyses of the Auto-Evolve paper: refine depth, a teacher's plan, calls, and BIG-Bench Hard."""

import re
from collections.abc import Sequence
from statistics import fmean

from manyways.core.text_table import Share, TextTable, Value
from manyways.evals.comparison import COT, MethodResult
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.evals.experiments.tables import ScoresBySet, joined, known, mean, versus, with_costs

# The benchmark's paper (Suzgun et al., 2022) flags the 11 algorithmic tasks, names the 5 of world knowledge,
# and puts the translation task in two categories. The other 7 match Auto-Evolve's count for language.
CATEGORIES = {
    "Algorithms and arithmetic": (
        "boolean_expressions",
        "dyck_languages",
        "geometric_shapes",
        "logical_deduction",
        "multistep_arithmetic_two",
        "navigate",
        "object_counting",
        "temporal_sequences",
        "tracking_shuffled_objects",
        "web_of_lies",
        "word_sorting",
    ),
    "Language understanding": (
        "disambiguation_qa",
        "formal_fallacies",
        "hyperbaton",
        "penguins_in_a_table",
        "reasoning_about_colored_objects",
        "salient_translation_error_detection",
        "snarks",
    ),
    "World knowledge": (
        "causal_judgement",
        "date_understanding",
        "movie_recommendation",
        "ruin_names",
        "sports_understanding",
    ),
    "Multilingual": ("salient_translation_error_detection",),
}
TASKS = tuple(sorted({task for tasks in CATEGORIES.values() for task in tasks}))


def by_depth(depths: Sequence[Evaluation], title: str = "Accuracy by refine depth") -> TextTable:
    """Compare the plan at each depth with depth 0, which is IMPLEMENT alone (section 5.4)."""
    rows = {f"depth {depth}": scores for depth, scores in enumerate(depths)}
    return versus(title, "Plan", rows, "depth 0")


def teacher_on_student(cot: Evaluation, own_plan: Evaluation, teachers_plan: Evaluation) -> TextTable:
    """Compare a student that follows its own plan with one that follows the teacher's (section 5.6)."""
    rows = {COT: cot, "its own plan": own_plan, "the teacher's plan": teachers_plan}
    return versus("A teacher's plan on a student", "The student with", rows, "its own plan")


def calls_against_accuracy(runs: Sequence[MethodResult]) -> TextTable:
    """Tabulate calls and accuracy, fewest calls first (Figure 14)."""
    rows = []
    for run in runs:
        scores = run.evaluation
        each = mean(outcome.usage.calls for outcome in scores.scored)
        in_all = sum(outcome.usage.calls for outcome in scores.outcomes)
        rows.append((run.label, each, run.set_up.calls, run.set_up.calls + in_all, known(scores.accuracy)))
    columns = ("Method", "Calls per question", "Set-up calls", "Calls in all", "Accuracy")
    return TextTable("Calls against accuracy", columns, tuple(sorted(rows, key=lambda row: row[3])))


def bbh_task(data: str) -> str | None:
    """Return the task of a set such as `bbh/navigate`. Two tasks come in three sizes, a file for each."""
    task = re.sub(r"_(three|five|seven)_objects$", "", data.removeprefix("bbh/"))
    return task if data.startswith("bbh/") and task in TASKS else None


def per_task(sets: ScoresBySet) -> list[TextTable]:
    """Tabulate each method on each of BIG-Bench Hard's 23 tasks (Table 3)."""
    tasks = _by_task(sets)
    methods = list(dict.fromkeys(method for scores in tasks.values() for method in scores))
    rows = tuple(
        (task, *(known(scores[m].accuracy) if m in scores else None for m in methods))
        for task, scores in tasks.items()
    )
    return [TextTable("BBH by task", ("Task", *methods), rows)] if rows else []


def per_category(sets: ScoresBySet) -> list[TextTable]:
    """Tabulate each method on each category of tasks (Figure 5 and Table 1)."""
    tasks = _by_task(sets)
    rows: list[tuple[Value, ...]] = []
    behind: list[Evaluation] = []
    for category, names in {"All tasks": TASKS, **CATEGORIES}.items():
        members = [tasks[name] for name in names if name in tasks]
        for method in dict.fromkeys(method for scores in members for method in scores):
            own = [scores[method] for scores in members if method in scores]
            values = [each.accuracy.value for each in own if each.scored]
            ours, cot = (
                joined(o for scores in members if m in scores for o in scores[m].outcomes)
                for m in (method, COT)
            )
            over_tasks = Share(fmean(values)) if values else None
            paired = None if method == COT else ours.gain_over(cot)
            rows.append((category, method, len(values), over_tasks, known(ours.accuracy), paired))
            behind.append(ours)
    columns = ("Category", "Method", "Tasks", "Mean over tasks", "Over questions", f"Gain over {COT}")
    note = "The mean over tasks is the paper's figure. The gain counts each question once."
    return [with_costs(TextTable("BBH by category", columns, tuple(rows), note), behind)] if rows else []


def _by_task(sets: ScoresBySet) -> ScoresBySet:
    tasks: dict[str, dict[str, list[Outcome]]] = {}
    for data, methods in sets.items():
        if task := bbh_task(data):
            for method, scores in methods.items():
                tasks.setdefault(task, {}).setdefault(method, []).extend(scores.outcomes)
    return {task: {m: joined(each) for m, each in tasks[task].items()} for task in sorted(tasks)}
