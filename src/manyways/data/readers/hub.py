"""Read data sets on the Hugging Face hub, and `datasets.Dataset` objects."""

from collections.abc import Iterator
from typing import Any

from manyways.core.errors import InputError, ManywaysError
from manyways.data.readers.rows import FileHeader, FileLayout, RowSource, SourceRow, listed

_PARQUET_BRANCH = "refs/convert/parquet"


def open_hub(hub_id: str, config: str | None, split: str | None) -> RowSource:
    """Download a split: by default the first of test, validation and train that the data set has."""
    loaded = _download(hub_id, config, split)
    if split is None:
        split = next((name for name in ("test", "validation", "train") if name in loaded), None)
        if split is None:
            raise InputError(f"{hub_id} has the splits {listed(list(loaded))}. Choose one with --split.")
        loaded = loaded[split]
    return dataset_rows(f"hf:{hub_id}{f'/{config}' if config else ''}:{split}", loaded)


def dataset_rows(name: str, dataset: Any) -> RowSource:
    """Read a `datasets.Dataset`, with class labels by name, since their numbers mean nothing to a model."""
    features = dataset.features
    labels = {column: feature.names for column, feature in features.items() if hasattr(feature, "int2str")}

    def read() -> Iterator[SourceRow]:
        for number, values in enumerate(dataset.with_format(None), 1):
            for column, names in labels.items():
                label = values[column]
                values[column] = None if label is None or label < 0 else names[label]
            yield SourceRow(number, values)

    return RowSource(name, FileHeader(tuple(features), layout=FileLayout("Hugging Face data set")), read)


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
            "with `hf auth login` or set HF_TOKEN. Or read a downloaded copy with --data-dir."
        )
    if isinstance(error, FileNotFoundError):
        return InputError(
            f"{hub_id} was not found on the hub. Check its id and the connection, and log in with "
            "`hf auth login` if it is private. Or read a downloaded copy by its path, or with --data-dir."
        )
    if isinstance(error, ValueError):
        return InputError(f"Cannot load {hub_id}: {cause} Choose with --hub-config and --split.")
    return ManywaysError(
        f"Could not download {hub_id}: {cause} Check the connection, or read a downloaded copy by its path "
        "or with --data-dir."
    )
