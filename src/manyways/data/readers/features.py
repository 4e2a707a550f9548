"""Read class numbers as the names that Hugging Face `datasets` declares. A number tells a model nothing.

A `datasets.Dataset` has the names in its features, and a Parquet or Arrow file has them in its metadata.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from manyways.core.errors import InputError
from manyways.data.readers.rows import RowSource, SourceRow


class ClassName(str):
    """A class's name, which keeps its number to be written back. It is empty for -1, which means no label."""

    __slots__ = ("number",)
    number: int


def with_class_names(rows: RowSource, features: Mapping[str, Any]) -> RowSource:
    """Put names in place of the numbers of each `ClassLabel`, also within lists and objects."""
    declared = {
        keys: names for name in rows.header.names for keys, names in _labels(features.get(name), name)
    }

    def stream() -> Iterator[SourceRow]:
        for row in rows.stream():
            values = row.values
            for keys, names in declared.items():
                values = _named(values, keys, names, rows.place(row.number))
            yield row._replace(values=values)

    header = replace(rows.header, classes={".".join(keys): names for keys, names in declared.items()})
    return replace(rows, header=header, stream=stream) if declared else rows


def class_numbers(value: Any) -> Any:
    """Return a value as its file had it, with a number for each class."""
    if isinstance(value, Mapping):
        return {key: class_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(class_numbers, value))
    return value.number if isinstance(value, ClassName) else value


def _labels(feature: Any, *keys: str) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Yield the keys that lead to each `ClassLabel` in a feature, and its names."""
    match feature:
        case {"_type": "ClassLabel", "names": [*names]}:
            yield keys, tuple(map(str, names))
        case {"_type": str(), "feature": item} | [item]:
            yield from _labels(item, *keys)
        case Mapping():
            for key, item in feature.items():
                yield from _labels(item, *keys, key)


def _named(value: Any, keys: Sequence[str], names: Sequence[str], place: str) -> Any:
    if isinstance(value, list):
        return [_named(item, keys, names, place) for item in value]
    if keys and isinstance(value, Mapping) and keys[0] in value:
        return {**value, keys[0]: _named(value[keys[0]], keys[1:], names, place)}
    if keys or type(value) is not int:
        return value
    if value >= len(names):
        raise InputError(
            f"{place}: the class {value} has no name, as the metadata lists only {len(names)}, from 0. "
            "Correct it, or export the data again."
        )
    name = ClassName(names[value] if value >= 0 else "")
    name.number = value
    return name
