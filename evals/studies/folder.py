"""The folder that a study writes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.files import check_writable, write_atomically
from manyways.evals.compare import AUTO
from manyways.evals.report.comparison_page import comparison_page
from manyways.evals.report.file import check_replaceable, write_page
from manyways.evals.studies.outcomes import write_outcomes
from manyways.evals.studies.parts import Agenda, Part
from manyways.evals.studies.results import Cast, Results, cast_of, comparison_of, markdown
from manyways.programs.spec import write_spec

VERSION = 1
JSON, MARKDOWN, OUTCOMES = "results.json", "results.md", "outcomes.csv"
PAGE, PROGRAM, SUBSET = ".html", ".program.json", ".jsonl"


def check_folder(folder: Path, agenda: Agenda) -> None:
    """Refuse a folder in which this run would overwrite anything but its own earlier results."""
    own = [folder / name for name in (JSON, MARKDOWN, OUTCOMES)]
    own += [path_of(part, kind, folder) for part in agenda.parts for kind in (PAGE, PROGRAM, SUBSET)]
    for path in own:
        check_writable(path)
    if (folder / JSON).exists():
        _check_earlier(folder / JSON, cast_of(agenda))
    elif taken := [path for path in own if path.exists()]:
        raise InputError(f"{taken[0]} would be overwritten, and no study wrote it. Choose another --out.")
    for part in agenda.parts:
        check_replaceable(path_of(part, PAGE, folder))


def _check_earlier(path: Path, cast: Cast) -> None:
    try:
        earlier = json.loads(path.read_bytes())
        if earlier["version"] != VERSION:
            fault = f"is of version {earlier['version']}, and this release writes {VERSION}"
        else:
            others = [f"{key} {earlier[key]}" for key, ours in asdict(cast).items() if earlier[key] != ours]
            if not (others and earlier["sections"]):
                return
            fault = f"holds the results of {', '.join(others)}"
    except (OSError, ValueError, KeyError, TypeError):
        fault = "is damaged, or not a study's"
    raise InputError(f"{path} {fault}. It was left as it is: choose another --out.")


def path_of(part: Part, kind: str, folder: Path) -> Path:
    return folder / f"{part.stem}{kind}"


def as_json(results: Results) -> dict[str, Any]:
    return {
        "version": VERSION,
        **asdict(results.cast),
        "about": results.about,
        "settings": results.settings,
        "stopped": results.stopped,
        "skipped": [asdict(skip) for skip in results.skipped],
        "sections": [asdict(section) for section in results.sections],
    }


def write_results(results: Results, folder: Path) -> None:
    """A run that finished nothing leaves an earlier run's results alone."""
    if results.sections or not (folder / JSON).exists():
        write_atomically(folder / JSON, json.dumps(as_json(results), indent=1, ensure_ascii=False) + "\n")
        write_atomically(folder / MARKDOWN, markdown(results))
        write_outcomes(results.marks, folder / OUTCOMES)


def write_artifacts(part: Part, folder: Path) -> None:
    """The set's report, and the program that `auto` fitted."""
    if part.bench.runs:
        write_page(comparison_page(comparison_of(part)), path_of(part, PAGE, folder))
    if (auto := part.bench.runs.get(AUTO)) and auto.entry.spec:
        write_spec(auto.entry.spec, path_of(part, PROGRAM, folder))
