"""Times as people and platforms spell them. A column is judged as a whole, so that 01/02 is never guessed."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta

from crowdtally.service.errors import InputError
from crowdtally.service.files.layout import DateOrder
from crowdtally.service.files.notes import Notes, shown
from crowdtally.service.files.records import MISSING, Records

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MICROSECOND = timedelta(microseconds=1)
_NO_TIME = MISSING | {"NA", "N/A", "n/a", "None", "-"}
_SERIAL_OF_EPOCH = 25_569  # Spreadsheets count days from the end of 1899.
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: at for at, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, len(name))}
# Hours east of UTC. An abbreviation that several zones share, such as IST, is refused; the American ones are MTurk's.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_NUMBER = re.compile(r"-?\d{1,20}(?:[.,]\d+)?(?:e\+?\d\d?)?", re.ASCII | re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:^|[\s,t])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"\s*(?P<zone>[a-z]{1,4})?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?:\s*\(.*\)|\s+utc)?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)\b")
_SHORT_DATE = re.compile(r"\d\d([-/])\d\d\1\d\d\b")


def read_times(records: Records, order: DateOrder | None, notes: Notes) -> list[int | None] | None:
    """Each row's time in microseconds since 1970, or None where the file has no times. No zone means UTC."""
    if "time" not in records.fields:
        return None
    cells = [cell.strip() for cell in records["time"]]
    # Filled backwards, so that each spelling keeps its first place.
    places = dict(zip(reversed(cells), reversed(records.places), strict=True))
    for blank in _NO_TIME:
        places.pop(blank, None)
    if not places:
        return None
    try:
        times = _parse_all(places, order, notes)
    except InputError as error:
        raise InputError(f"{notes.file}: {error}") from None
    return list(map(times.get, cells)) if times else None


def _parse_all(places: Mapping[str, int], order: DateOrder | None, notes: Notes) -> dict[str, int]:
    if all(map(_NUMBER.fullmatch, places)):
        return _from_numbers(places, notes)
    day_first = order is DateOrder.DAY_FIRST if order else _day_first(places, notes)
    times, unreadable, zoned = {}, [], set()
    for text, place in places.items():
        try:
            time = _parse(text, day_first)
            times[text] = ((time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC) - EPOCH) // _MICROSECOND
            zoned.add(time.tzinfo is not None)
        except (ValueError, OverflowError):
            unreadable.append((place, text))
    if unreadable:
        place, text = min(unreadable)
        raise InputError(
            f"cannot read the time {shown(text)} ({notes.at(place)}); write it like 2026-05-01 12:00:00,"
            " or go by the order of the rows with --time-column none"
        )
    if len(zoned) > 1:
        notes.warn("some times have a zone and some don't; read those as UTC")
    return times


def _from_numbers(texts: Collection[str], notes: Notes) -> dict[str, int]:
    numbers = {text: int(text) if text.isdecimal() else float(text.replace(",", ".")) for text in texts}
    least, most = min(numbers.values()), max(numbers.values())
    for digits, pattern in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        if all(len(text) == digits and text.startswith(("19", "20")) for text in texts):
            try:
                return {
                    text: (datetime.strptime(text, pattern).replace(tzinfo=UTC) - EPOCH) // _MICROSECOND
                    for text in texts
                }
            except ValueError:
                break
    # Seconds, milliseconds, microseconds or nanoseconds since 1970: only one of them falls between 1973 and 2286.
    for in_a_second in (1, 10**3, 10**6, 10**9):
        if 10**8 * in_a_second <= least and most < 10**10 * in_a_second:
            return {text: round(number * 10**6) // in_a_second for text, number in numbers.items()}
    if least >= 32_874 and most < 55_000:  # 1990 to 2050
        notes.warn("read the numbers in the time column as a spreadsheet's dates; --time-column none ignores them")
        return {text: round((number - _SERIAL_OF_EPOCH) * 86_400_000) * 1000 for text, number in numbers.items()}
    notes.warn(f"the time column holds numbers that are not dates ({least:g} to {most:g}), so the rows' order counts")
    return {}


def _day_first(places: Mapping[str, int], notes: Notes) -> bool:
    """Decide from the dates that can be read only one way."""
    day_first, month_first, either = [], [], []
    for text, place in places.items():
        if date := _YEAR_LAST.match(text):
            first, second = int(date[1]), int(date[3])
            if second > 12:
                month_first.append((place, text))
            elif first > 12 or date[2] == ".":
                day_first.append((place, text))
            elif first != second:
                either.append((place, text))
    if day_first and month_first:
        (place, text), (other_place, other) = min(day_first), min(month_first)
        raise InputError(
            f"{shown(text)} ({notes.at(place)}) has the day first, but {shown(other)} ({notes.at(other_place)})"
            " has the month first; write them one way, or go by the order of the rows with --time-column none"
        )
    if either and not day_first and not month_first:
        place, text = min(either)
        raise InputError(
            f"the date {shown(text)} ({notes.at(place)}) can be read two ways;"
            " give --date-order day-first or --date-order month-first"
        )
    if day_first and _SHORT_DATE.match(text := min(day_first)[1]):
        notes.warn(f"read dates like {shown(text)} as day, month, year; if the year is first, give it four digits")
    return bool(day_first)


def _parse(text: str, day_first: bool) -> datetime:
    if text[4:5] == "-":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if len(text) > 100:
        raise ValueError(text)
    text = text.lower()
    clock = _CLOCK.search(text)
    if not clock:
        return _date(text, day_first)
    hour, minute, second = int(clock["hour"]), int(clock["minute"]), float((clock["second"] or "0").replace(",", "."))
    if clock["half"] and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    time = _date(f"{text[: clock.start()]} {text[clock.end() :]}", day_first).replace(hour=hour, minute=minute)
    if second >= 61 or (clock["zone"] and clock["zone"] not in _ZONE_HOURS):
        raise ValueError(text)
    time += timedelta(seconds=second)
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        return (time - offset if clock["sign"] == "+" else time + offset).replace(tzinfo=UTC)
    return (time - timedelta(hours=_ZONE_HOURS[clock["zone"]])).replace(tzinfo=UTC) if clock["zone"] else time


def _date(text: str, day_first: bool) -> datetime:
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\bat\b", "", _WEEKDAY.sub("", text)))
    if len(parts) != 3:
        raise ValueError(text)
    if len(parts[0]) == 4 and parts[0].isdecimal():
        year, month, day = parts
    elif parts[1] in _MONTH_NUMBERS or (day_first and parts[0] not in _MONTH_NUMBERS):
        day, month, year = parts
    elif parts[0] in _MONTH_NUMBERS or _YEAR_LAST.match(text):
        month, day, year = parts
    else:
        raise ValueError(text)
    if len(year) not in (2, 4):
        raise ValueError(text)
    return datetime(int(year) + 2000 * (len(year) == 2), _MONTH_NUMBERS.get(month) or int(month), int(day))
