"""Parquet files."""

from dataclasses import replace
from typing import Any

from crowdtally.service.errors import InputError
from crowdtally.service.files import limits
from crowdtally.service.files.containers.arrow import column_cells
from crowdtally.service.files.notes import Notes, shown
from crowdtally.service.files.table import Table, tidy

MAGIC = b"PAR1"


def read_parquet(data: bytes, notes: Notes) -> Table:
    import pyarrow
    import pyarrow.parquet

    notes.unit = "row"
    try:
        metadata = pyarrow.parquet.read_metadata(pyarrow.BufferReader(data))
        _check_metadata(metadata, len(data))
        # As dictionaries, a text that fills a million rows is held once.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), read_dictionary=texts).read(use_threads=False)
        table.validate(full=True)
        limits.check_expansion(len(data), table.nbytes // 8)  # long lists, which the footer's counts don't show
        columns = [column_cells(column) for column in table.columns]
        names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
        lists = {field.name.strip() for field in table.schema if pyarrow.types.is_list(field.type)}
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"its Parquet data is damaged or cut short: {shown(str(error))}") from None
    return replace(tidy(Table(names, columns, range(1, table.num_rows + 1)), notes), lists=lists)


def _check_metadata(metadata: Any, size: int) -> None:
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    limits.check_shape(sum(group.num_rows for group in groups), metadata.num_columns)
    # Repeated values take almost no room in Parquet, so count at least a byte for each.
    # (A group's columns state their own counts, but Arrow aborts the process when asked for a damaged one.)
    values = sum(group.num_rows * group.num_columns for group in groups)
    limits.check_expansion(size, max(values, sum(group.total_byte_size for group in groups)))
