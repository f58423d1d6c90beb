"""The service's CSV results as typed rows again, for the writer."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from crowdtally.service.errors import ServiceError
from crowdtally.service.files.writing import INDIVIDUAL_COLUMNS, ITEM_COLUMNS, column_type

_NOT_RESULTS = "the service's answer is not crowdtally's CSV, or was cut short"


def parse_results(chunks: Iterable[bytes]) -> tuple[list[str], Iterator[list[object]] | None]:
    """The columns, and the rows as they arrive; None where there is no row."""
    rows = _rows(chunks)
    columns = next(rows, [])
    if columns[:1] not in ([ITEM_COLUMNS[0]], [INDIVIDUAL_COLUMNS[0]]):
        raise ServiceError(_NOT_RESULTS)
    first = next(rows, None)
    return columns, None if first is None else _typed(columns, chain([first], rows))


def _rows(chunks: Iterable[bytes]) -> Iterator[list[str]]:
    try:
        yield from csv.reader(_lines(chunks), strict=True)
    except (csv.Error, UnicodeError):
        raise ServiceError(_NOT_RESULTS) from None


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    rest = ""
    for text in codecs.iterdecode(chunks, "utf-8"):
        *lines, rest = (rest + text).split("\n")
        yield from (line + "\n" for line in lines)
    if rest:
        raise ServiceError(_NOT_RESULTS)


def _typed(columns: list[str], rows: Iterable[list[str]]) -> Iterator[list[object]]:
    readers = ["true".__eq__ if column_type(name) is bool else column_type(name) for name in columns]
    for row in rows:
        try:
            yield [read(cell) if cell else None for read, cell in zip(readers, row, strict=True)]
        except ValueError:
            raise ServiceError(_NOT_RESULTS) from None
