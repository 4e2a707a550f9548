"""Open what a DATA argument points at: a file, a benchmark, a benchmark's folder or a hub data set."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.benchmarks import BBH, BENCHMARKS, GSM8K, MATH500, WIKITQ, Benchmark
from manyways.data.names import plain
from manyways.data.options import Columns, DataOptions
from manyways.data.readers.files import open_file
from manyways.data.readers.objects import open_hub
from manyways.data.readers.rows import RowSource
from manyways.data.readers.values import as_text

_BY_NAME: dict[str, tuple[Benchmark, ...]] = {
    **{plain(name): (benchmark,) for name, benchmark in BENCHMARKS.items()},
    "bbh": tuple(BBH.values()),
}
_UPSTREAM_FOLDERS = {
    "gradeschoolmath": "gsm8k",
    "prm800k": "math500",
    "bigbenchhard": "bbh",
    "arc": "arcchallenge",
    "ai2arc": "arcchallenge",
    "gpqamain": "gpqa",
    "wikitablequestions": "wikitq",
}
"""The benchmark in a folder that keeps the name of its download."""
_SUFFIXES = (".jsonl", ".json", ".tsv", ".csv", ".jsonl.gz", ".json.gz", ".tsv.gz", ".csv.gz")
_NAMES = "gsm8k, math500, arc-challenge, gpqa, bbh, bbh/TASK, wikitq"


@dataclass(frozen=True, slots=True)
class SourcePart:
    """The rows of one file or split. Only `bbh` has several."""

    rows: RowSource
    benchmark: Benchmark | None = None
    split: str | None = None

    def options(self, given: DataOptions) -> DataOptions:
        """Return the user's options, with the benchmark's columns and answer type as the defaults."""
        if self.benchmark is None or given.columns.answer:
            return given
        own = asdict(self.benchmark.columns) | {
            role: name for role, name in asdict(given.columns).items() if name and role != "saved"
        }
        if self.benchmark is not WIKITQ:  # their other columns are notes on the question
            own["context"] = own["context"] or "none"
        kind = given.answer_type or self.benchmark.answer_type
        return replace(given, columns=Columns(**own), answer_type=kind)


def open_source(
    source: str | Path, options: DataOptions, input_fields: Sequence[str] | None
) -> list[SourcePart]:
    """Return the source's rows, in one part unless it is the whole of BBH."""
    if input_fields and len(input_fields) > 1 and "question" not in input_fields:
        # The header is recognised by the question's column, and here an input stands in for it.
        options = replace(options, columns=replace(options.columns, question=input_fields[0]))
    text = str(source)
    if text.startswith("hf:"):
        return [SourcePart(_open_hub_id(text, options))]
    path = Path(os.path.expanduser(text))  # noqa: PTH111  (Path.expanduser raises on a name like ~notes.csv)
    name, _, split = text.partition(":")
    named = (
        _BY_NAME.get(plain(name), ()) if isinstance(source, str) and re.fullmatch(r"\w[\w/-]*", name) else ()
    )
    is_folder = bool(text) and os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises on a very long name)
    if is_folder and not (named and options.data_dir) and (parts := _open_folder(path, options)):
        return parts
    if named and not path.is_file():
        return [_open_benchmark(benchmark, split or options.split, options) for benchmark in named]
    if is_folder:
        raise InputError(f"{path} is a folder, and holds no benchmark that is known. Name a file in it.")
    if isinstance(source, str) and not os.path.lexists(path) and not Path(name).suffix:
        raise _unknown(text, name)
    return [_open_path(path, options)]


def _open_hub_id(text: str, options: DataOptions) -> RowSource:
    match = re.fullmatch(r"hf:(\w[\w.-]*(?:/\w[\w.-]*)?)(?:/([^:]+))?(?::(.+))?", text)
    if match is None:
        raise InputError(
            f"{text!r} is not a hub data set. Write hf:OWNER/NAME, or hf:OWNER/NAME/CONFIG:SPLIT."
        )
    return open_hub(match[1], match[2] or options.config, match[3] or options.split)


def _open_path(path: Path, options: DataOptions) -> SourcePart:
    rows = open_file(path, options)
    if rows.header.layout.format == "WikiTableQuestions":
        return SourcePart(rows, WIKITQ)
    if rows.header.names == ("input", "target") and rows.header.layout.format == "JSON" and path.stem in BBH:
        return SourcePart(rows, BBH[path.stem], "test")
    return SourcePart(rows)


def _open_benchmark(benchmark: Benchmark, wanted: str | None, options: DataOptions) -> SourcePart:
    split = _split(benchmark, wanted)
    if split is None:
        raise InputError(f"{benchmark.name} has no split {wanted!r}. Use {' or '.join(benchmark.files)}.")
    if options.data_dir is None:
        return SourcePart(open_hub(benchmark.hub_id, benchmark.hub_config, split), benchmark, split)
    folder = Path(options.data_dir).expanduser()
    if not folder.is_dir():
        raise InputError(f"{option('data_dir', str(folder))} is not a folder. Check the path.")
    # The benchmark's own folder, or one that holds several benchmarks.
    roots = [child for child in sorted(folder.iterdir()) if _is_folder_of(benchmark, child)]
    for root in (*roots, folder):
        if part := _find(benchmark, split, root, options):
            return part
    raise InputError(
        f"{folder} has no {split} split of {benchmark.name}: no file named {benchmark.files[split]} with "
        f"its columns was found. Point {option('data_dir')} at its folder, or leave that out to use the hub."
    )


def _is_folder_of(benchmark: Benchmark, folder: Path) -> bool:
    name = _UPSTREAM_FOLDERS.get(plain(folder.name), plain(folder.name))
    return name in (plain(benchmark.name), benchmark.name.partition("/")[0])


def _open_folder(folder: Path, options: DataOptions) -> list[SourcePart]:
    """Find the benchmark in a folder: all BBH tasks that it has, or else the first benchmark that fits."""
    parts = []
    for benchmark in BENCHMARKS.values():
        split = _split(benchmark, options.split)
        if split and (part := _find(benchmark, split, folder, options)):
            parts.append(part)
            if benchmark not in BBH.values():
                break
    return parts


def _split(benchmark: Benchmark, wanted: str | None) -> str | None:
    if wanted is None:
        return next(iter(benchmark.files))
    return wanted if wanted in benchmark.files else None


def _find(benchmark: Benchmark, split: str, root: Path, options: DataOptions) -> SourcePart | None:
    for path in _candidates(benchmark, split, root):
        if path.is_file() and _is_benchmark(benchmark, rows := open_file(path, options)):
            return SourcePart(rows, benchmark, split)
    return None


def _candidates(benchmark: Benchmark, split: str, root: Path) -> Iterator[Path]:
    for folder in benchmark.folders:
        for suffix in _SUFFIXES:
            yield root / folder / (benchmark.files[split] + suffix)
    yield root / (benchmark.hub_config or "") / f"{split}-00000-of-00001.parquet"  # a download from the hub


def _is_benchmark(benchmark: Benchmark, rows: RowSource) -> bool:
    """Check a file's content, since anybody's file may be called test.jsonl."""
    if benchmark is GSM8K:
        first = next(rows.read(), None)
        return first is not None and "####" in as_text(first.values.get("answer"))
    return benchmark is not MATH500 or {"problem", "unique_id"} <= set(rows.header.names)


def _unknown(text: str, name: str) -> InputError:
    if name.startswith("bbh/"):
        return InputError(f"BBH has no task {name[4:]!r}. Its tasks are {', '.join(BBH)}.")
    close = difflib.get_close_matches(name, [*BENCHMARKS, *BBH], n=1)
    hint = f" Did you mean {'bbh/' if close[0] in BBH else ''}{close[0]}?" if close else ""
    return InputError(
        f"{text!r} does not exist as a file, and is not a benchmark.{hint} "
        f"Give a path, one of {_NAMES}, or hf:OWNER/NAME."
    )
