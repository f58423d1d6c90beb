"""Python values as ids, labels and times. An id is text, and a whole number means its decimal text."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LARGEST_EXACT_FLOAT = 2**53


def as_list(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise ValueError(f"{what} must be a sequence, not {type(values).__name__}")
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    if isinstance(values, list):
        return values
    return list(values.tolist()) if hasattr(values, "tolist") else list(values)


def missing_reason(value: object) -> str | None:
    """Why a value stands for nothing, or None where it stands for something. Text such as "NA" is something."""
    if isinstance(value, str):
        return None if value.strip() else "empty"
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return "null"
    return "nan" if isinstance(value, float | np.floating) and value != value else None


def as_text(value: object, what: str) -> str:
    """
    >>> as_text(7, "an item"), as_text(7.0, "an item"), as_text("007", "an item")
    ('7', '7', '007')
    """
    if reason := missing_reason(value):
        raise ValueError(f"{what} is missing ({reason})")
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(int(value))
    # A column of whole numbers with a gap in it arrives from pandas as floats.
    if isinstance(value, float | np.floating) and abs(float(value)) < _LARGEST_EXACT_FLOAT and value == int(value):
        return str(int(value))
    raise ValueError(f"{what} must be text or a whole number, not {value!r:.60}")


def _all_text(values: list[Any]) -> bool:
    return set(map(type, values)) <= {str} and all(map(str.strip, values))


def as_texts(values: Iterable[Any], what: str) -> list[str]:
    listed = as_list(values, what)
    if _all_text(listed):
        return listed
    if set(map(type, listed)) == {int}:
        return list(map(str, listed))
    return [as_text(value, f"{what}[{position}]") for position, value in enumerate(listed)]


def as_labels(values: Iterable[Any]) -> tuple[list[str | None], Counter[str]]:
    """The labels, with None for each that is missing, and the reasons why those are."""
    listed = as_list(values, "labels")
    if _all_text(listed):
        return listed, Counter()
    reasons = list(map(missing_reason, listed))
    labels = [
        None if reason else as_text(value, f"labels[{position}]")
        for position, (value, reason) in enumerate(zip(listed, reasons, strict=True))
    ]
    return labels, Counter(filter(None, reasons))


def _as_microseconds(value: object) -> int | None:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if missing_reason(value):
        return None
    if isinstance(value, datetime):
        return (value.replace(tzinfo=value.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    raise ValueError(f"a time must be a datetime or whole microseconds, not {value!r:.60}")


def as_times(values: Iterable[Any] | None) -> list[int | None] | None:
    """Microseconds since 1970. A datetime without a zone is in UTC."""
    if values is None:
        return None
    listed = as_list(values, "times")
    return listed if set(map(type, listed)) <= {int, type(None)} else list(map(_as_microseconds, listed))
