"""What the user says about a file, where it cannot be found out. Light enough to import at start-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

NO_COLUMN = "none"


class Kind(StrEnum):
    VOTES = "votes"
    GOLD = "gold"
    REVIEWS = "reviews"
    ANNOTATIONS = "annotations"


class Format(StrEnum):
    CSV = "csv"
    JSON_LINES = "jsonl"
    PARQUET = "parquet"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Every default means "find it out"."""

    kind: Kind | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # role: a column's name or number, or NO_COLUMN
    wide: bool = False
    header: bool = True
    annotator_first: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_order: DateOrder | None = None
    question: str | None = None
    workflow: str | None = None
    project: str | None = None
    answers: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Zooniverse task: its answers, by index
