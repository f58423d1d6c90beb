"""A table of text, kept by column, whatever container it came in."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import compress

import msgspec

from crowdtally.service.errors import InputError
from crowdtally.service.files.columns import header_score, plain
from crowdtally.service.files.layout import Layout
from crowdtally.service.files.limits import check_shape
from crowdtally.service.files.notes import Notes, shown

HEADER_SEARCH_ROWS = 50
ANSWER_JOINER = " + "


@dataclass
class Table:
    names: list[str]
    columns: list[list[str]]
    places: Sequence[int]  # each row's line, row or record number in the file
    header_place: int = 0
    lists: Collection[str] = ()  # the names of the columns that held lists, in JSON or Parquet

    def find(self, name: str) -> list[str] | None:
        """The column of that name, however it is cased and spaced."""
        wanted = plain(name)
        return next(
            (cells for each, cells in zip(self.names, self.columns, strict=True) if plain(each) == wanted), None
        )

    def has(self, *names: str) -> bool:
        return {plain(name) for name in names} <= {plain(name) for name in self.names}

    def rows(self, *names: str) -> Iterator[tuple[int, list[str]]]:
        """Each row's place and its trimmed cells in those columns; a column that is absent reads as empty."""
        columns = [self.find(name) or [""] * len(self.places) for name in names]
        for place, *cells in zip(self.places, *columns, strict=True):
            yield place, [cell.strip() for cell in cells]

    def group(self, prefix: str) -> dict[str, list[str]]:
        """The columns whose names start so, by the rest of their names."""
        return {
            name[len(prefix) :].strip(): cells
            for name, cells in zip(self.names, self.columns, strict=True)
            if name[: len(prefix)].casefold() == prefix.casefold()
        }


def cell_text(value: object) -> str:
    """A typed value as the text that a CSV would hold.

    >>> [cell_text(value) for value in (7, 7.0, "007", None, float("nan"), True, ["oak", "elm"])]
    ['7', '7', '007', '', '', 'true', 'elm + oak']
    """
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | Decimal):
        if math.isnan(value):
            return ""
        return str(int(value)) if -1e19 < value < 1e19 and value == int(value) else str(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ANSWER_JOINER.join(sorted({each.strip() for each in value} - {""}))
    if isinstance(value, list | dict):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def find_header(rows: Sequence[Sequence[str]], layout: Layout) -> tuple[int, int]:
    """The position of the header among a file's first rows, and its score.

    It is the first row that has the most known names. Without two such names it is the first row that is about
    as full as the rows usually are, since a title fills only a cell or two.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("it is empty")
    if not layout.header:
        return next(at for at, count in enumerate(filled) if count or layout.wide), 0
    widths = [count for count in filled if count]
    several = [count for count in widths if count > 1]
    usual = Counter(several if 2 * len(several) > len(widths) else widths).most_common(1)[0][0]
    first_full = next(at for at, count in enumerate(filled) if count >= min(usual, max(2, usual - 1)))
    scores = [header_score(row[:500], layout) for row in rows]
    best = scores.index(max(scores))
    # Labels such as "left" and "right" can make a data row look like a header, so a full row above it comes first.
    doubtful = scores[best] < min(3, filled[best]) or (scores[first_full] and filled[first_full] >= filled[best])
    if scores[best] < 2 or (best > first_full and doubtful):
        best = first_full
    return best, scores[best]


def note_titles(rows: Sequence[Sequence[str]], places: Sequence[int], notes: Notes) -> None:
    for row, place in zip(rows, places, strict=False):
        if any(cell.strip() for cell in row):
            notes.skip("text above the header", place)


def from_rows(rows: list[list[str]], places: list[int], layout: Layout, notes: Notes) -> Table:
    """Find the header, and make a table of what is below it."""
    top, _ = find_header(rows[:HEADER_SEARCH_ROWS], layout)
    note_titles(rows[:top], places, notes)
    first = top + layout.header
    names = rows[top] if layout.header else numbered(max(map(len, rows)))
    return below_header(names, rows[first:], places[first:], places[top] - (not layout.header), notes)


def below_header(names: list[str], rows: list[list[str]], places: list[int], header_place: int, notes: Notes) -> Table:
    width = len(names)
    check_shape(len(rows), width)
    short = []
    for row, place in zip(rows, places, strict=True):
        if len(row) == width:
            continue
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{notes.at(place)} has {len(row)} cells, but the header has {width}"
                f" (the last is {shown(row[-1])}); a cell that holds the separator needs quotes around it"
            )
        if any(cell.strip() for cell in row) and _lacks_data(names[len(row) :]):
            short.append(place)
        row[width:] = []
        row.extend([""] * (width - len(row)))
    if short:
        notes.warn(f"fewer cells than the header has ({notes.at(*short)}); read the last ones as empty")
    columns = [[row[at] for row in rows] for at in range(width)]
    return tidy(Table(names, columns, places, header_place), notes)


def from_records(records: Sequence[Mapping[str, object]], places: Sequence[int], notes: Notes) -> Table:
    names = list(dict.fromkeys(name for record in records for name in record))
    check_shape(len(records), len(names))
    table = tidy(Table(names, [[cell_text(record.get(name)) for record in records] for name in names], places), notes)
    table.lists = {name.strip() for record in records for name, value in record.items() if type(value) is list}
    return table


def numbered(width: int) -> list[str]:
    check_shape(0, width)
    return [str(number) for number in range(1, width + 1)]


def tidy(table: Table, notes: Notes) -> Table:
    """Drop what spreadsheets and `cat` leave in a table: empty rows and columns, repeated headers, a total."""
    pairs = [(name.strip(), cells) for name, cells in zip(table.names, table.columns, strict=True)]
    pairs = [(name, cells) for name, cells in pairs if name or any(map(str.strip, cells))]
    if not pairs:
        raise InputError("it is empty")
    names, columns = [name for name, _ in pairs], [cells for _, cells in pairs]
    dropped = set()
    lead = max(range(len(names)), key=lambda at: bool(names[at]))
    suspects = {"", " ", names[lead], table.names[0], "\ufeff" + names[lead]}
    if not suspects.isdisjoint(columns[lead]):
        for at in compress(range(len(table.places)), map(suspects.__contains__, columns[lead])):
            row = [cells[at].strip().lstrip("\ufeff") for cells in columns]
            if row == names and names != numbered(len(names)):
                notes.skip("the header again", table.places[at])
            elif any(row):
                continue
            dropped.add(at)
    if table.places and set("".join(cells[0].strip() for cells in columns)) in ({"-"}, {"="}):
        notes.skip("a rule under the header", table.places[0])
        dropped.add(0)
    last = next((at for at in reversed(range(len(table.places))) if at not in dropped), None)
    if last is not None and "".join(cells[last].strip() for cells in columns) == "```":
        notes.skip("the end of a Markdown block", table.places[last])
        dropped.add(last)
    elif last is not None and _is_total(columns, last):
        notes.skip("a total", table.places[last])
        dropped.add(last)
    if not dropped:
        return Table(names, columns, table.places, table.header_place)
    kept = [at not in dropped for at in range(len(table.places))]
    columns = [list(compress(cells, kept)) for cells in columns]
    return Table(names, columns, list(compress(table.places, kept)), table.header_place)


def _is_total(columns: list[list[str]], at: int) -> bool:
    first, *others = (cells[at].strip() for cells in columns)
    return (
        first.casefold().rstrip(":") in ("total", "totals", "grand total")
        and not any(character.isalpha() for cell in others for character in cell)
        and columns[0].count(columns[0][at]) == 1
    )


def _lacks_data(missing_names: Sequence[str]) -> bool:
    """MTurk leaves its two last columns, which are for the requester to fill in, off every row."""
    return any(name.strip().casefold() not in ("", "approve", "reject") for name in missing_names)
