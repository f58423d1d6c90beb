"""Arrow's columns as lists of text."""

from typing import Any

from crowdtally.service.files.table import cell_text


def column_cells(column: Any) -> list[str]:
    first, *others = [_cells(chunk) for chunk in column.chunks] or [[]]
    for cells in others:
        first += cells
    return first


def _cells(chunk: Any) -> list[str]:
    import pyarrow

    if pyarrow.types.is_dictionary(chunk.type):
        return _decoded(_cells(chunk.dictionary), chunk.indices)
    if pyarrow.types.is_timestamp(chunk.type):
        # Python's datetime has no nanoseconds. Dropping the zone leaves UTC.
        chunk = chunk.cast(pyarrow.timestamp("us"), safe=False)
    values: list[Any] = chunk.to_pylist()
    return values if chunk.type == pyarrow.string() and not chunk.null_count else list(map(cell_text, values))


def _decoded(texts: list[str], codes: Any) -> list[str]:
    import numpy as np

    if codes.null_count or not len(codes):
        return ["" if code is None else texts[code] for code in codes.to_pylist()]
    # Through DLPack, because Arrow's `to_numpy` imports pandas where that is installed.
    positions: Any = np.from_dlpack(codes)
    cells: list[str] = np.array(texts, object)[positions].tolist()
    return cells
