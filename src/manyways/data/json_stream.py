from collections.abc import Iterator  # alias
from typing import Any, NamedTuple

from manyways.data.readers.json_files import json_items
from manyways.data.readers.text import TextFile


class JsonValue(NamedTuple):
    value: Any
    line: int
    in_array: bool


def json_values(file: TextFile) -> Iterator[JsonValue]:
    return (JsonValue(item.value, item.number, item.unit == "item") for item in json_items(file))
