"""Excel workbooks (.xlsx)."""

import io
import re
import zipfile
import zlib
from functools import reduce

from crowdtally.service.errors import InputError
from crowdtally.service.files import limits
from crowdtally.service.files.columns import no_such
from crowdtally.service.files.layout import Layout
from crowdtally.service.files.notes import Notes, listed, shown
from crowdtally.service.files.table import HEADER_SEARCH_ROWS, Table, cell_text, find_header, from_rows

MAGIC = b"PK\x03\x04"

_COLUMN_OF_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})[0-9]""")
_ROW_OF_CELL = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*+([0-9]{1,18})""")
_STRING_COUNT = re.compile(rb"""uniqueCount\s*=\s*["']([0-9]{1,18})""")


def read_workbook(data: bytes, layout: Layout, notes: Notes) -> Table:
    _check_archive(data)
    notes.unit = "row"
    sheets = _sheets(data, layout.sheet)
    if not sheets:
        raise InputError("it is empty")
    name = _choose(sheets, layout)
    if others := [other for other in sheets if other != name]:
        notes.warn(f"read the sheet {shown(name)}, not {listed(others)}; --sheet chooses")
    return from_rows(*sheets[name], layout, notes)


_Sheet = tuple[list[list[str]], list[int]]  # the rows that hold something, and their numbers


def _sheets(data: bytes, wanted: str | None) -> dict[str, _Sheet]:
    from python_calamine import CalamineWorkbook

    sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name for name in workbook.sheet_names if wanted is None or name.casefold() == wanted.casefold()]
        if wanted is not None and not names:
            raise no_such("--sheet", wanted, workbook.sheet_names)
        for name in names:
            cells = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            numbers = [number for number, row in enumerate(cells, 1) if row.count("") < len(row)]
            if numbers:
                sheets[name] = [list(map(cell_text, cells[number - 1])) for number in numbers], numbers
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the Rust library is not an Exception.
        raise InputError(f"the workbook is damaged: {shown(str(error))}") from None
    return sheets


def _choose(sheets: dict[str, _Sheet], layout: Layout) -> str:
    """The only sheet, or the only one whose header has the most known names."""
    scores = {
        name: find_header(rows[:HEADER_SEARCH_ROWS], layout)[1] if any(map(str.strip, rows[0])) else 0
        for name, (rows, _) in sheets.items()
    }
    best = [name for name, score in scores.items() if min(score, 3) == min(max(scores.values()), 3)]
    if len(best) > 1:
        raise InputError(f"the sheets {listed(best)} could each hold the table; choose one with --sheet")
    return best[0]


def _check_archive(data: bytes) -> None:
    """Refuse a workbook that would take far more memory than its size suggests.

    A sheet is loaded as a full rectangle, so two cells in opposite corners are as bad as a zip bomb.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(
                    "it is a zip archive, but not an .xlsx workbook; unpack it, or save it as .xlsx or CSV"
                )
            limits.check_expansion(len(data), sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                _check_part(archive.read(member))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"the workbook is damaged or cut short: {shown(str(error))}") from None


def _check_part(xml: bytes) -> None:
    if strings := _STRING_COUNT.search(xml):
        limits.check_shape(int(strings[1]), 1, limits.MAX_SHEET_CELLS)
    # Rows that are only formatted, often down to the sheet's last, hold no value and are not loaded.
    end = max(xml.rfind(b"v>"), xml.rfind(b"is>"))
    if b"sheetData" in xml:
        rows = max(map(int, set(_ROW_OF_CELL.findall(xml, 0, end))), default=0)
        columns = max(map(_column_number, set(_COLUMN_OF_CELL.findall(xml, 0, end))), default=0)
        limits.check_shape(rows, columns, limits.MAX_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)
