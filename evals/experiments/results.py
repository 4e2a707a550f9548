"""A study's results, and the folder that they are written to."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.files import check_outputs, write_atomically
from manyways.core.text_table import markdown_text
from manyways.evals.comparison import AUTO, COT
from manyways.evals.experiments.analyses.registry import ANALYSES
from manyways.evals.experiments.compare import CompiledResult
from manyways.evals.experiments.experiment import Experiment
from manyways.evals.experiments.loading import LoadedStudy, Skip
from manyways.evals.experiments.outcomes import write_outcomes
from manyways.evals.experiments.tables import (
    ACROSS_SETS,
    LEGEND,
    ResultSection,
    ScoresBySet,
    headed,
    main_tables,
    pooled_tables,
    section_blocks,
)
from manyways.evals.report.file import check_replaceable, write_page
from manyways.evals.report.page import report_page
from manyways.evals.report.tables import metric_of
from manyways.programs.file import write_spec

VERSION = 1
JSON, MARKDOWN, OUTCOMES = "results.json", "results.md", "outcomes.csv"
REPLIES = "replies.jsonl.gz"
PAGE, PROGRAM, SUBSET, DEV_TABLE = ".html", ".program.json", ".jsonl", ".dev.jsonl"


@dataclass(frozen=True, slots=True)
class StudyIdentity:
    """What a folder's results must have in common with those that take their place."""

    study: str
    model: str
    teacher: str
    judge: str
    seed: int


@dataclass(frozen=True, slots=True)
class StudyResults:
    """All that results.json, results.md and outcomes.csv hold."""

    identity: StudyIdentity
    about: str
    settings: dict[str, dict[str, object]]
    """Those that were set, for each method that ran."""
    sections: Sequence[ResultSection]
    skipped: Sequence[Skip]
    stopped: str | None
    """Why the results are not complete."""
    scores: ScoresBySet


def _identity(loaded: LoadedStudy) -> StudyIdentity:
    roles = loaded.roles
    names = roles.model().name, roles.model("teacher").name, roles.model("judge").name
    return StudyIdentity(loaded.study.name, *names, roles.engine.seed)


def results_of(loaded: LoadedStudy, stopped: str | None) -> StudyResults:
    """Collect the results of the methods and analyses that have finished."""
    experiments = [data for data in loaded.experiments if data.runs]
    scores = {data.name: data.scores for data in experiments}
    sections = [
        ResultSection(
            data.name,
            [headed(table, data.metric) for table in (*main_tables(scores[data.name]), *data.tables)],
            [data.comparison.verdict, *data.notes],
        )
        for data in experiments
    ]
    across = [
        table
        for name, analysis in ANALYSES.items()
        for table in analysis.of_study([data for data in experiments if name in data.analyses])
    ]
    if across := [*across, *pooled_tables(scores)]:
        metrics = {"accuracy" if data.metric == "macro-f1" else data.metric for data in experiments}
        metric = metrics.pop() if len(metrics) == 1 else "grade"
        sections.insert(0, ResultSection(ACROSS_SETS, [headed(table, metric) for table in across]))
    settings = {
        method: loaded.settings[method].model_dump(mode="json", exclude_unset=True, exclude={"storage"})
        for data in experiments
        for method in data.methods
    }
    return StudyResults(
        _identity(loaded), loaded.study.about, settings, sections, loaded.skipped, stopped, scores
    )


def _markdown(results: StudyResults) -> str:
    identity = results.identity
    opening = [
        results.stopped and f"These results are not complete. {results.stopped}",
        results.about,
        f"Model {identity.model}, teacher {identity.teacher}, judge {identity.judge}, seed {identity.seed}.",
        LEGEND,
    ]
    blocks = [f"# {markdown_text(identity.study)}", *map(markdown_text, filter(None, opening))]
    blocks += section_blocks([*results.sections, *_skipped_section(results.skipped)])
    return "\n\n".join(blocks) + "\n"


def _skipped_section(skipped: Sequence[Skip]) -> list[ResultSection]:
    sets: dict[tuple[str | None, str], list[str]] = {}
    for skip in skipped:
        sets.setdefault((skip.what, skip.reason), []).append(skip.data)
    notes = [
        f"{f'{what} on ' * bool(what)}{', '.join(names)}: {reason}" for (what, reason), names in sets.items()
    ]
    return [ResultSection("Skipped", (), notes)] if notes else []


def check_folder(folder: Path, loaded: LoadedStudy, *inputs: object) -> None:
    """Refuse a folder in which this run would overwrite anything but its own earlier results."""
    own = [folder / name for name in (JSON, MARKDOWN, OUTCOMES)]
    kinds = (PAGE, PROGRAM, SUBSET, DEV_TABLE)
    own += [path_of(data, kind, folder) for data in loaded.experiments for kind in kinds]
    sources = [source for entry in loaded.study.data for source in (entry.source, entry.dev)]
    check_outputs(*own, folder / REPLIES, inputs=[*inputs, *sources, loaded.roles.engine.config])
    if (folder / JSON).exists():
        _check_earlier(folder / JSON, _identity(loaded))
    elif taken := [path for path in own if path.exists()]:
        raise InputError(f"{taken[0]} would be overwritten, and no study wrote it. Choose another --out.")
    for data in loaded.experiments:
        check_replaceable(path_of(data, PAGE, folder))


def _check_earlier(path: Path, identity: StudyIdentity) -> None:
    try:
        earlier = json.loads(path.read_bytes())
        if earlier["version"] != VERSION:
            fault = f"is of version {earlier['version']}, and this release writes {VERSION}"
        else:
            others = [
                f"{key} {earlier[key]}" for key, ours in asdict(identity).items() if earlier[key] != ours
            ]
            if not (others and earlier["sections"]):
                return
            fault = f"holds the results of {', '.join(others)}"
    except (OSError, ValueError, KeyError, TypeError):
        fault = "is damaged, or not a study's"
    raise InputError(f"{path} {fault}. It was left as it is: choose another --out.")


def earlier_prompts(folder: Path) -> dict[str, str]:
    """Return the prompt set of the folder's results as a setting, so that a study resumes as it began.

    The first release had only the compact set, and did not name it.
    """
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        return {
            "prompts": json.loads((folder / JSON).read_bytes())["settings"][COT].get("prompts", "compact")
        }
    return {}


def path_of(data: Experiment, kind: str, folder: Path) -> Path:
    return folder / f"{data.stem}{kind}"


def as_json(results: StudyResults) -> dict[str, Any]:
    return {
        "version": VERSION,
        **asdict(results.identity),
        "about": results.about,
        "settings": results.settings,
        "stopped": results.stopped,
        "skipped": [asdict(skip) for skip in results.skipped],
        "sections": [asdict(section) for section in results.sections],
    }


def write_results(results: StudyResults, folder: Path) -> None:
    """Write the three files of results, unless nothing has finished and an earlier run's are there."""
    if results.sections or not (folder / JSON).exists():
        write_atomically(folder / JSON, json.dumps(as_json(results), indent=1, ensure_ascii=False) + "\n")
        write_atomically(folder / MARKDOWN, _markdown(results))
        write_outcomes(results.scores, folder / OUTCOMES)


def write_artifacts(data: Experiment, folder: Path) -> None:
    """Write the set's report, and the program that `auto` fitted with the table that it was fitted on."""
    if data.runs:
        write_page(report_page(comparison=data.comparison), path_of(data, PAGE, folder))
    if not isinstance(auto := data.runs.get(AUTO), CompiledResult):
        return
    compiled = auto.compiled
    write_spec(compiled.spec, path_of(data, PROGRAM, folder))
    # Recorded replies hold no partial credit, and no way that the race dropped.
    if (found := compiled.fit) and (dev := compiled.dev) and metric_of(compiled.spec) == "accuracy":
        kept = [way for way in dev.ways if len(dev.with_ways([way]).complete()) >= found.questions]
        dev.with_ways(kept).write(path_of(data, DEV_TABLE, folder))
