"""The study file: its data, methods, settings and analyses."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, Field, JsonValue, ValidationError, model_validator

from manyways.core.errors import InputError
from manyways.core.settings import FrozenModel
from manyways.core.task import AnswerType
from manyways.data.benchmarks import BBH
from manyways.evals.comparison import AUTO, SELF_CONSISTENCY
from manyways.evals.experiments.compare import METHOD_NAMES
from manyways.evals.experiments.study_set import ANALYSES
from manyways.optimizers.settings import CompileSettings

VERSION = 1
BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def _among(known: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise ValueError(f"{name!r} is not one of {', '.join(known)}")
        return name

    return AfterValidator(check)


MethodName = Annotated[str, _among(METHOD_NAMES)]
AnalysisName = Annotated[str, _among(ANALYSES)]
Count = Annotated[int, Field(ge=1, strict=True)]


class DataEntry(FrozenModel):
    """One item of a study's `data`."""

    source: str = Field(min_length=1)
    name: str | None = Field(None, pattern=r"\w")
    """What the results call it. The default is the name of the benchmark or the file."""
    skip: Annotated[int, Field(ge=0, strict=True)] = 0
    """Leave out so many questions from the start, such as those that an earlier study used."""
    limit: Count | None = None
    dev: str | None = None
    """What `auto` is fitted on, and what a teacher sees."""
    dev_limit: Count | None = None
    hard: Count | None = None
    """Score only this many questions: those that the model most often gets wrong."""
    task: str | None = None
    answer_type: AnswerType | None = None
    methods: tuple[MethodName, ...] | None = None
    analyses: tuple[AnalysisName, ...] | None = None
    max_set_up_tokens: Count | None = None
    """These three replace the study's own."""

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value


class StudyFile(FrozenModel):
    """A study file, validated."""

    version: int
    name: str = Field(min_length=1)
    about: str = ""
    data: tuple[DataEntry, ...] = Field(min_length=1)
    methods: tuple[MethodName, ...]
    analyses: tuple[AnalysisName, ...] = ()
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    method_settings: dict[MethodName, dict[str, JsonValue]] = Field(default_factory=dict)
    equal_tokens: bool = False
    """Also run Self-Consistency with the tokens of `auto`."""
    max_set_up_tokens: Count | None = None
    """What each optimizer may spend on a dev set. The default gives each peer what `auto` spent."""
    seeds: Annotated[int, Field(ge=2, le=20)] = 3
    repeats: Annotated[int, Field(ge=1, le=40)] = 4
    """The largest number of samples of each way in the analysis of repeated sampling."""

    @model_validator(mode="after")
    def _has_a_pair(self) -> Self:
        lists = [entry.methods or self.methods for entry in self.data]
        if self.equal_tokens and not any({AUTO, SELF_CONSISTENCY} <= set(methods) for methods in lists):
            raise ValueError(f"`equal_tokens` needs the methods {AUTO} and {SELF_CONSISTENCY}")
        return self

    def settings_by_method(self, seed: int, overrides: Mapping[str, str]) -> dict[str, CompileSettings]:
        """Merge the study's settings, then each method's, then `--set`."""
        settings = {
            method: CompileSettings.read(
                {"seed": seed, **self.settings, **self.method_settings.get(method, {}), **overrides}
            )
            for method in METHOD_NAMES
        }
        if {each.metric for each in settings.values()} not in ({"accuracy"}, {"f1"}):
            raise InputError(
                "A study grades every method's questions alike: set `metric` to accuracy or f1 for all."
            )
        return settings


def read_study(name: str) -> StudyFile:
    """Read a file, or a study that comes with the package. Data beside a file is found from any folder."""
    path = Path(name) if Path(name).is_file() else BUNDLED.get(name.removesuffix(".yaml"))
    if path is None:
        raise InputError(f"{name!r} is neither a file nor a built-in study ({', '.join(BUNDLED)}).")
    try:
        written = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {name} as YAML: {' '.join(str(error).split())}") from None
    version = written.get("version") if isinstance(written, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{name} is of version {version}, and this reads {VERSION}. Upgrade manyways.")
    if version != VERSION:
        raise InputError(f"{name} is not a study file: it needs `version: {VERSION}`, `data` and `methods`.")
    try:
        study = StudyFile.model_validate({"name": path.stem, **written})
    except ValidationError as error:
        raise InputError(f"{name}: {_explained(error)}") from None
    data = (each for entry in study.data for each in _expanded(entry, path.parent))
    return study.model_copy(update={"data": tuple(data)})


def _explained(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        known = (StudyFile if len(fault["loc"]) == 1 else DataEntry).model_fields
        return f"there is no key `{place}`. Known: {', '.join(known)}."
    rule = "It should be a list" if fault["type"] == "tuple_type" else fault["msg"]
    return f"{f'`{place}`: ' * bool(place)}{rule.removeprefix('Value error, ')}."


def _expanded(entry: DataEntry, folder: Path) -> list[DataEntry]:
    """Find files beside the study's. BBH becomes an entry for each task, which gets its own plan."""
    named = {"source": entry.source, "dev": entry.dev}
    beside = {key: str(folder / path) for key, path in named.items() if path and (folder / path).is_file()}
    entry = entry.model_copy(update=beside)
    if entry.source != "bbh":
        return [entry]
    if entry.name:
        raise InputError("bbh is a set for each task, and they cannot share a name. Drop `name`.")
    return [entry.model_copy(update={"source": each.name}) for each in BBH.values()]
