"""Read examples that are Python objects, such as the `datasets.Dataset`s of the Hugging Face hub."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

from manyways.core.errors import InputError, ManywaysError
from manyways.core.spelling import option
from manyways.core.task import Grid
from manyways.data.readers.features import with_class_names
from manyways.data.readers.rows import (
    MAX_LOADED_ROWS,
    FileHeader,
    FileLayout,
    RowSource,
    SourceRow,
    keyed_rows,
    listed,
)
from manyways.data.readers.values import unreadable_kind

_NAME = "The example list"
_FORMS = "dicts, (question, answer) pairs or dspy.Examples, a pandas DataFrame, or a datasets.Dataset"

_PARQUET_BRANCH = "refs/convert/parquet"


def object_rows(examples: Any) -> tuple[RowSource, tuple[str, ...] | None]:
    """Return the rows, and the input fields if the examples declare them, as `with_inputs` does."""
    if hasattr(examples, "features") and hasattr(examples, "column_names") and hasattr(examples, "num_rows"):
        return _dataset_rows(_NAME, examples), None
    if hasattr(examples, "iloc") and hasattr(examples, "columns"):
        examples = _frame_records(examples)
    if isinstance(examples, str | bytes | Mapping) or not isinstance(examples, Iterable):
        raise InputError(f"The examples must be a list of {_FORMS}, not a {type(examples).__name__}.")
    rows, declared = list[SourceRow](), set[frozenset[str]]()
    for index, example in enumerate(examples):
        if index == MAX_LOADED_ROWS:
            raise InputError(f"There are more than {MAX_LOADED_ROWS:,} examples. Use a sample of them.")
        rows.append(SourceRow(index, _values(example, index)))
        # The public `inputs()` would hide a name that is no field, which is a mistake worth reporting.
        if keys := getattr(example, "_input_keys", None):
            declared.add(frozenset(keys))
    if not rows:
        raise InputError("There are no examples. Give some questions with their answers.")
    if len(declared) > 1:
        raise InputError("The examples declare different inputs. Call with_inputs alike on all of them.")
    found = keyed_rows(_NAME, lambda: iter(rows), FileLayout("Python objects"), "index")
    inputs, fields = next(iter(declared), frozenset()), found.header.names
    if absent := sorted(inputs - set(fields)):
        raise InputError(f"with_inputs names {listed(absent)}, but the fields are {listed(fields)}.")
    # DSPy keeps the inputs as a set, so their order is that of the example's fields.
    return found, tuple(name for name in fields if name in inputs) or None


def native(value: Any) -> Any:
    """Turn pydantic models, dataclasses, Enums, sets and NumPy's values into dicts, lists and scalars."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | Grid) or unreadable_kind(value):
        return value
    if hasattr(value, "model_dump"):
        value = dict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: native(item) for key, item in value.items()}
    if isinstance(value, set | frozenset | list | tuple):
        return list(map(native, value if isinstance(value, list | tuple) else sorted(value, key=str)))
    return value.tolist() if hasattr(value, "tolist") else value


def _frame_records(frame: Any) -> list[dict[str, Any]]:
    if not frame.columns.is_unique:
        raise InputError("The DataFrame has two columns of the same name. Rename one.")
    records: list[dict[str, Any]] = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return records


def _values(example: Any, index: int) -> dict[str, Any]:
    if hasattr(example, "_asdict"):
        example = example._asdict()
    if isinstance(example, Mapping) or hasattr(example, "with_inputs"):
        return {str(key): native(example[key]) for key in example.keys()}  # noqa: SIM118  (not a dict)
    if isinstance(example, tuple | list) and len(example) == 2:
        return {"question": native(example[0]), "answer": native(example[1])}
    if isinstance(example, str):
        return {"question": example}
    raise InputError(f"{_NAME}, index {index}: a {type(example).__name__} is not an example. Give {_FORMS}.")


def open_hub(hub_id: str, config: str | None, split: str | None) -> RowSource:
    """Download a split: by default the first of test, validation and train that has labels."""
    loaded = _download(hub_id, config, split)
    if split is None:
        if not (usual := [name for name in ("test", "validation", "train") if name in loaded]):
            raise InputError(
                f"{hub_id} has the splits {listed(list(loaded))}. Choose one with {option('split')}."
            )
        split = min(usual, key=lambda name: _hides_labels(loaded[name]))
        loaded = loaded[split]
    return _dataset_rows(f"hf:{hub_id}{f'/{config}' if config else ''}:{split}", loaded)


def _hides_labels(dataset: Any) -> bool:
    """Tell whether every class is -1, as in the test splits of GLUE."""
    classes = (name for name, feature in dataset.features.items() if hasattr(feature, "names"))
    return any(dataset.unique(name) == [-1] for name in classes)


def _dataset_rows(name: str, dataset: Any) -> RowSource:
    def read() -> Iterator[SourceRow]:
        return (SourceRow(number, values) for number, values in enumerate(dataset.with_format(None), 1))

    header = FileHeader(tuple(dataset.features), layout=FileLayout("Hugging Face data set"))
    return with_class_names(RowSource(name, header, read), dataset.features.to_dict())


def _download(hub_id: str, config: str | None, split: str | None) -> Any:
    import datasets

    try:
        try:
            return datasets.load_dataset(hub_id, config, split=split)
        except RuntimeError as error:
            if "script" not in str(error):
                raise
            # `datasets` no longer runs loading scripts, but the hub keeps their output as Parquet.
            return datasets.load_dataset(hub_id, data_dir=config, split=split, revision=_PARQUET_BRANCH)
    except Exception as error:  # `datasets` lets through the errors of several HTTP and file libraries
        raise _explain(hub_id, error) from error


def _explain(hub_id: str, error: Exception) -> ManywaysError:
    cause = " ".join(str(error).split())[:400]
    if "gated" in cause.lower():
        return InputError(
            f"{hub_id} is gated. Accept its terms at https://huggingface.co/datasets/{hub_id}, then log in "
            f"with `hf auth login` or set HF_TOKEN. Or read a downloaded copy with {option('data_dir')}."
        )
    if isinstance(error, FileNotFoundError):
        return InputError(
            f"{hub_id} was not found on the hub. Check its id and the connection, and log in with `hf auth "
            f"login` if it is private. Or read a downloaded copy by its path, or with {option('data_dir')}."
        )
    if isinstance(error, ValueError):
        return InputError(
            f"Cannot load {hub_id}: {cause} Choose with {option('hub_config')} and {option('split')}."
        )
    return ManywaysError(
        f"Could not download {hub_id}: {cause} Check the connection, or read a downloaded copy by its path "
        f"or with {option('data_dir')}."
    )
