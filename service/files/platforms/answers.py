"""What the platforms' readers share: turning an answer into a label, and choosing among questions."""

from collections.abc import Iterable, Mapping
from typing import Any

from crowdtally.service.errors import InputError
from crowdtally.service.files.columns import no_such, plain
from crowdtally.service.files.notes import listed
from crowdtally.service.files.table import ANSWER_JOINER


def one_label(answers: Iterable[str]) -> str:
    """An annotator has one vote on an item, so several answers are one label, in a fixed order.

    >>> one_label(["zebra", "impala", "zebra"])
    'impala + zebra'
    """
    return ANSWER_JOINER.join(sorted({answer.strip() for answer in answers} - {""}))


def choose(option: str, wanted: str | None, names: Iterable[str], prefix: str) -> str:
    """The name that the option gives, with or without its prefix; or else the only name."""
    names = list(names)
    if wanted is None:
        if len(names) != 1:
            raise InputError(f"its {prefix} columns are {listed(names) or 'missing'}; choose one with {option}")
        return names[0]
    for name in names:
        if plain(wanted) in (plain(name), plain(prefix + name)):
            return name
    raise no_such(option, wanted, names)


def members(value: Any) -> list[Mapping[str, Any]]:
    """The objects in what should be a list of objects."""
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []


def fields_of(value: Any) -> Mapping[str, Any]:
    """What should be an object, or an empty one."""
    return value if isinstance(value, dict) else {}
