"""A study's folder: results.json, results.md, outcomes.csv and the files of each data set."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.files import check_outputs, write_atomically
from manyways.core.text_table import TextTable, markdown_text
from manyways.evals.comparison import COT, FITTED, MethodResult
from manyways.evals.experiments import tables
from manyways.evals.experiments.analyses.auto_evolve import by_depth
from manyways.evals.experiments.outcomes import write_outcomes
from manyways.evals.experiments.study_set import OF_BBH, StudySet
from manyways.evals.experiments.tables import LEGEND, ResultSection, ScoresBySet, section_blocks
from manyways.evals.recorded import write_table
from manyways.evals.report.file import check_replaceable, write_page
from manyways.evals.report.page import report_page
from manyways.evals.report.tables import asks, metric_of, set_up_line
from manyways.programs.file import write_spec

VERSION = 1
JSON, MARKDOWN, OUTCOMES, REPLIES = "results.json", "results.md", "outcomes.csv", "replies.jsonl.gz"
PAGE, PROGRAM, SUBSET, DEV_TABLE, TEST_TABLE = ".html", ".program.json", ".jsonl", ".dev.jsonl", ".test.jsonl"
_OF_A_SET = PAGE, PROGRAM, SUBSET, DEV_TABLE, TEST_TABLE


@dataclass(frozen=True, slots=True)
class Skip:
    """Something that a study left out, and why."""

    data: str
    what: str | None
    """A method or an analysis. None for the whole set."""
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    """The contents of results.json."""

    version: int = VERSION
    study: str
    model: str
    teacher: str
    judge: str
    seed: int
    about: str
    settings: dict[str, dict[str, Any]]
    """Those that were set, for each method that ran."""
    stopped: str | None
    """Why the results are not complete."""
    skipped: Sequence[Skip]
    sections: Sequence[ResultSection]

    def write(self, folder: Path, outcomes: ScoresBySet) -> None:
        """Write the three files of results, unless nothing has finished and an earlier run's are there."""
        if self.sections or not (folder / JSON).exists():
            write_atomically(folder / JSON, json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n")
            write_atomically(folder / MARKDOWN, self._markdown())
            write_outcomes(outcomes, folder / OUTCOMES)

    def summary(self, folder: Path) -> Iterator[TextTable | str]:
        """Yield the first table over all the sets or, if there is none, each set's and its verdict."""
        for section in [each for each in self.sections if each.name == tables.ACROSS_SETS] or self.sections:
            yield replace(section.tables[0], title=f"{section.name}: {section.tables[0].title}", note="")
            yield from section.notes[:2]
        yield f"Every table is in {folder / MARKDOWN}."

    def _markdown(self) -> str:
        opening = [
            self.stopped and f"These results are not complete. {self.stopped}",
            self.about,
            f"Model {self.model}, teacher {self.teacher}, judge {self.judge}, seed {self.seed}.",
            LEGEND,
        ]
        skipped: dict[tuple[str, str], list[str]] = {}
        for skip in self.skipped:
            skipped.setdefault((f"{skip.what} on " if skip.what else "", skip.reason), []).append(skip.data)
        notes = [f"{what}{', '.join(sets)}: {reason}" for (what, reason), sets in skipped.items()]
        sections = [*self.sections, ResultSection("Skipped", (), notes)] if notes else self.sections
        blocks = f"# {markdown_text(self.study)}", *map(markdown_text, filter(None, opening))
        return "\n\n".join([*blocks, *section_blocks(sections)]) + "\n"


def sections_of(sets: Sequence[StudySet]) -> list[ResultSection]:
    """Return the tables that pool the data sets, if there are any, and then the tables of each set."""
    scores, sections, across = {data.name: data.evaluations for data in sets}, [], []
    for data in sets:
        own = [*tables.main_tables(data.evaluations), *data.tables]
        notes = [data.comparison.verdict, *filter(None, [set_up_line(data.comparison)])]
        notes += [
            *map(_what_was_fitted, (each for each in data.finished if each.name in FITTED)),
            *data.notes,
        ]
        sections.append(ResultSection.of(data.name, own, {data.name: data.evaluations}, notes))
    if len(refined := [data for data in sets if data.depths]) > 1:
        count = len(refined[0].depths)
        depths = [tables.pooled({data.name: data.depths[n] for data in refined}) for n in range(count)]
        title = f"Accuracy by refine depth, over the questions of {len(refined)} sets"
        across.append(by_depth(depths, title))
    for name, analysis in OF_BBH.items():
        across += analysis({data.name: data.evaluations for data in sets if name in data.analyses})
    across += tables.pooled_tables(scores)
    return [ResultSection.of(tables.ACROSS_SETS, across, scores), *sections] if across else sections


def _what_was_fitted(result: MethodResult) -> str:
    """Say which ways a method kept, with its program's notes. The prompts stay out: they may quote rows."""
    assert result.spec
    policy = result.spec.policy
    others = f" The others are {', '.join(policy.ways[1:])}." if policy.ways[1:] else ""
    return " ".join([f"{result.label} asks {asks(policy)}.{others}", *result.spec.notes])


def write_set_files(data: StudySet, folder: Path) -> None:
    """Write the set's report, the cells of `size-by-depth`, and the program of `auto` with its dev table."""
    if data.results:
        write_page(report_page(comparison=data.comparison), folder / f"{data.stem}{PAGE}")
    if data.voters and data.metric == "accuracy":
        write_table(data.voters, folder / f"{data.stem}{TEST_TABLE}")
    if not (compiled := data.compiled):
        return
    write_spec(compiled.spec, folder / f"{data.stem}{PROGRAM}")
    # Recorded replies hold no partial credit, and no way that the race pruned.
    if (found := compiled.fit) and (dev := compiled.dev) and metric_of(compiled.spec) == "accuracy":
        kept = [way for way in dev.ways if len(dev.with_ways([way]).complete()) >= found.questions]
        write_table(dev.with_ways(kept), folder / f"{data.stem}{DEV_TABLE}")


def check_folder(folder: Path, sets: Sequence[StudySet], ours: Results, inputs: Sequence[object]) -> None:
    """Refuse a folder in which this run would overwrite anything but its own earlier results."""
    own = [folder / name for name in (JSON, MARKDOWN, OUTCOMES)]
    own += [folder / f"{data.stem}{kind}" for data in sets for kind in _OF_A_SET]
    check_outputs(*own, folder / REPLIES, inputs=inputs)
    if (folder / JSON).exists():
        if fault := _conflict(folder / JSON, ours):
            raise InputError(f"{folder / JSON} {fault}. It was left as it is: choose another --out.")
    elif taken := [path for path in own if path.exists()]:
        raise InputError(f"{taken[0]} would be overwritten, and no study wrote it. Choose another --out.")
    for data in sets:
        check_replaceable(folder / f"{data.stem}{PAGE}")


def _conflict(path: Path, ours: Results) -> str | None:
    """Say why the earlier results must be kept, which is when this run would not produce them again."""
    try:
        earlier = json.loads(path.read_bytes())
        if earlier["version"] != VERSION:
            return f"is of version {earlier['version']}, and this release writes {VERSION}"
        keys = ("study", "model", "teacher", "judge", "seed")
        others = [f"{key} {earlier[key]}" for key in keys if earlier[key] != getattr(ours, key)]
        return f"holds the results of {', '.join(others)}" if others and earlier["sections"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return "is damaged, or not a study's"


def earlier_prompts(folder: Path) -> dict[str, str]:
    """Return the prompt set of the folder's results as a setting, so that a study resumes as it began.

    The first release had only the compact set, and did not name it.
    """
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        settings = json.loads((folder / JSON).read_bytes())["settings"]
        return {"prompts": settings[COT].get("prompts", "compact")}
    return {}
