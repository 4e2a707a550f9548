"""Read Parquet and Arrow files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.data.readers.features import with_class_names
from manyways.data.readers.rows import (
    FileHeader,
    FileLayout,
    RowSource,
    SourceRow,
    check_file_size,
    check_width,
    is_blank,
)

ARROW_MARKS = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
"""The first bytes of Parquet, of an Arrow (Feather) file, and of the Arrow stream that `datasets` saves."""
_BATCH_ROWS = 512


def open_arrow(path: Path, start: bytes) -> RowSource:
    """Read a file that starts with one of `ARROW_MARKS`."""
    layout = FileLayout("Parquet" if start.startswith(b"PAR1") else "Arrow")
    with _batches(path, start, layout) as (schema, _):
        check_width(path, len(schema.names))
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{path} has two columns of the same name. Rename one.")

    def read() -> Iterator[SourceRow]:
        with _batches(path, start, layout) as (_, batches):
            for number, values in enumerate((row for batch in batches for row in _python_rows(batch)), 1):
                yield SourceRow(number, values, is_blank(values))

    rows = RowSource(str(path), FileHeader(tuple(schema.names), layout=layout, schema=schema), read)
    return with_class_names(rows, _features(schema))


def _features(schema: Any) -> dict[str, Any]:
    """Return the features that `datasets` saved, for the columns that still hold integers."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {field.name: features.get(field.name) for field in schema if "int" in str(field.type)}
    except (AttributeError, KeyError, TypeError, ValueError):  # another program wrote the file
        return {}


def _python_rows(batch: Any) -> list[dict[str, Any]]:
    # Widened directly, a 32-bit 0.1 would read 0.10000000149011612.
    columns = [c.cast("string").cast("float64") if c.type == "float32" else c for c in batch.columns]
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    return [dict(zip(batch.schema.names, row, strict=True)) for row in rows]


@contextmanager
def _batches(path: Path, start: bytes, layout: FileLayout) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Yield the file's schema, and its rows in batches."""
    import pyarrow
    import pyarrow.parquet

    try:
        if layout.format == "Parquet":
            with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                check_file_size(path, sum(group.total_byte_size for group in groups))
                yield file.schema_arrow, file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False)
        else:
            with pyarrow.OSFile(str(path)) as source:
                if start.startswith(b"ARROW1"):
                    file = pyarrow.ipc.open_file(source)
                    batches = map(file.get_batch, range(file.num_record_batches))
                else:
                    file = batches = pyarrow.ipc.open_stream(source)
                yield file.schema, _within_limit(path, batches)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as {layout.format} ({error}). Export it again.") from error


def _within_limit(path: Path, batches: Iterator[Any]) -> Iterator[Any]:
    """Count the unpacked bytes as they are read, since an Arrow file does not state them."""
    size = 0
    for batch in batches:
        check_file_size(path, size := size + batch.nbytes)
        yield from (batch.slice(first, _BATCH_ROWS) for first in range(0, len(batch), _BATCH_ROWS))
