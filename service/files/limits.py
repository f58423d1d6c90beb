"""The stated limits of a file. Each is checked before the memory that it guards is taken."""

from crowdtally.service.errors import InputError

MAX_BYTES = 4 * 2**30  # once unpacked
MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000  # rows × columns, empty ones included
MAX_SHEET_CELLS = 50_000_000  # a workbook's cell takes several times the memory
MAX_CELL_CHARACTERS = 16 * 2**20
# Real exports shrink 5 to 40 times. Anything may unpack to the allowance; past it, the ratio counts.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 64 * 2**20


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes; split it, and import the parts")


def check_expansion(packed: int, unpacked: int) -> None:
    check_size(unpacked)
    if unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed:
        raise InputError(
            f"it unpacks to more than the limit of {MAX_EXPANSION} times its size; if you trust it, unpack it first"
        )


def check_shape(rows: int, columns: int, most_cells: int | None = None) -> None:
    limits = (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells or MAX_CELLS, "cells"),
    )
    for count, limit, what in limits:
        if count > limit:
            raise InputError(f"it has {count:,} {what}, and the limit is {limit:,}")
