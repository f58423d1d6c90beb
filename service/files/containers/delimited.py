"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from crowdtally.service.errors import InputError
from crowdtally.service.files import limits
from crowdtally.service.files.containers.arrow import column_cells
from crowdtally.service.files.layout import Layout
from crowdtally.service.files.notes import Notes, shown
from crowdtally.service.files.table import HEADER_SEARCH_ROWS, Table, find_header, from_rows, numbered, tidy

_DELIMITERS = ",\t;|"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_EXCEL_HINT = re.compile(rb'"?sep=([,;|\t])"?[,;\t ]*(?=\n)', re.IGNORECASE)
_SAMPLE_BYTES = 2**20
_BLOCK_BYTES = 4 * 2**20
LONG_ROWS = 100_000  # from here on, Arrow is worth the time of its import


def read_delimited(data: bytes, layout: Layout, notes: Notes) -> Table:
    """Read UTF-8 text. A quote that doesn't close is an error, because it would swallow the rows after it."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    limits.check_shape(data.count(b"\n"), 1)
    csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    delimiter = _given_delimiter(layout.delimiter) if layout.delimiter else None
    if hint := _EXCEL_HINT.match(data):
        data, delimiter = data[hint.end() :], delimiter or hint[1].decode()
    delimiter = delimiter or _find_delimiter(data, layout)
    if table := _read_plain(data, delimiter, layout, notes):
        return table
    if data.count(delimiter.encode()) > limits.MAX_CELLS:
        raise InputError(f"it has more than the limit of {limits.MAX_CELLS:,} cells")
    return from_rows(*_rows(data, delimiter, notes), layout, notes)


def _given_delimiter(name: str) -> str:
    delimiter = _DELIMITER_NAMES.get(name.casefold(), name)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(f"--delimiter {shown(name)} must be one character, or tab, comma, semicolon, pipe or space")
    return delimiter


def _first_rows(data: bytes, delimiter: str) -> list[list[str]]:
    sample = io.StringIO(data[:_SAMPLE_BYTES].decode(errors="ignore"), newline="\n")
    rows: list[list[str]] = []
    with suppress(csv.Error):  # The full reading reports it, with its line.
        rows.extend(islice(csv.reader(sample, delimiter=delimiter, skipinitialspace=True), HEADER_SEARCH_ROWS))
    return rows


def _find_delimiter(data: bytes, layout: Layout) -> str:
    """The one that shows the most known names in a header; else the one that splits the most rows alike."""

    def merit(delimiter: str) -> tuple[int, int, int]:
        rows = _first_rows(data, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or not any(cell.strip() for row in rows for cell in row):
            return 0, 0, 0
        width, alike = widths.most_common(1)[0]
        score = find_header(rows, layout)[1]
        return score if score > 1 else 0, alike, width

    return max(_DELIMITERS, key=merit)


def _read_plain(data: bytes, delimiter: str, layout: Layout, notes: Notes) -> Table | None:
    """The fast way, for a header on top and rows of one width with no quotes."""
    if b'"' in data or not layout.header or delimiter == " ":
        return None
    if data.endswith(b"\n\n") or not data.endswith(b"\n"):
        data = data.rstrip(b"\n") + b"\n"
    separators = data.translate(None, bytes(set(range(256)) - {ord(delimiter), ord("\n")}))
    width = separators.index(b"\n") + 1
    height = len(separators) // width
    if separators != separators[:width] * height:
        return None
    limits.check_shape(height - 1, width)
    if find_header(_first_rows(data, delimiter), layout)[0] != 0:
        return None
    names = data[: data.index(b"\n")].decode().split(delimiter)
    split = _split_long if height > LONG_ROWS and 1 < width <= 100 else _split
    return tidy(Table(names, split(data, delimiter, width), range(2, height + 1), 1), notes)


def _split(data: bytes, delimiter: str, width: int) -> list[list[str]]:
    cells = data.decode().replace("\n", delimiter).split(delimiter)
    cells.pop()
    return [cells[width + at :: width] for at in range(width)]


def _split_long(data: bytes, delimiter: str, width: int) -> list[list[str]]:
    """Arrow finds each column's distinct texts, so that an id is one object, however many rows have it.

    That saves most of the memory, and most of the time of each later step that hashes the ids.
    """
    import pyarrow
    import pyarrow.csv

    names, pool = numbered(width), pyarrow.system_memory_pool()  # Arrow's own pool keeps what it frees.
    coded = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, coded), check_utf8=False),
            memory_pool=pool,
        )
    except pyarrow.ArrowInvalid:  # a row longer than a block
        return _split(data, delimiter, width)
    return [column_cells(column) for column in table.combine_chunks(pool).columns]


def _rows(data: bytes, delimiter: str, notes: Notes) -> tuple[list[list[str]], list[int]]:
    try:
        return _parse(data, delimiter)
    except InputError:
        # Two habits break the quoting rules and still have one meaning: blanks after a closing quote, and
        # tab-separated text whose quotes are part of the text.
        with suppress(InputError):
            return _parse(re.sub(rb'("[^"]*+")(?: ++(?=[,;|\t\n]|\Z))?', rb"\1", data), delimiter)
        lines = data.decode().split("\n")
        if delimiter == "\t" and len({line.count("\t") for line in lines if line}) == 1:
            notes.warn("its quotes don't pair up, so read them as part of the text")
            return [line.split("\t") for line in lines], list(range(1, len(lines) + 1))
        raise


def _parse(data: bytes, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each starts."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, lines, line = [], [], 1
    try:
        for row in reader:
            if row:
                rows.append(row)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"line {line} has a cell of more than the limit of {limits.MAX_CELL_CHARACTERS:,} characters,"
                " or a quote that never closes"
            ) from None
        raise InputError(
            f'line {line} has a quote that doesn\'t close at the end of its cell; inside quotes, write a quote as ""'
        ) from None
    return rows, lines
