"""Checks on input. Each raises a ValueError that names the cause."""

from numbers import Integral
from typing import TYPE_CHECKING, get_args

import msgspec

from crowdtally.graph.schema.events import Candidate
from crowdtally.graph.schema.views import Confidence, Decision
from crowdtally.graph.structure.facts import Review, WaitingReview

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

MOST_DIMENSIONS = 16_384
_DECISIONS: tuple[Decision, ...] = get_args(Decision)
_CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)
_ROUNDING = 0.02


def check_text(value: object, what: str) -> str:
    """Return an id as text. A whole number means its decimal text."""
    if isinstance(value, str) and value and not value.isspace():
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise ValueError(f"{what} is not valid Unicode: {value!r}") from None
        return str(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    raise ValueError(f"{what} must be text that is not blank, or a whole number, and {value!r} is neither")


def check_optional_text(value: object, what: str) -> str | None:
    """As `check_text`, but None, blank text and NaN, which is how a table says "missing", give None."""
    if value is None or value != value or (isinstance(value, str) and not value.strip()):
        return None
    return check_text(value, what)


def check_pair(a: object, b: object) -> tuple[str, str]:
    first, second = check_text(a, "an annotation"), check_text(b, "an annotation")
    if first == second:
        raise ValueError(f"a pair needs two annotations, and both are {first!r}")
    return first, second


def _check_decision(decision: object) -> Decision:
    if decision not in _DECISIONS:
        raise ValueError(f"a decision is one of {', '.join(_DECISIONS)}, not {decision!r}")
    return _DECISIONS[_DECISIONS.index(decision)]


def _check_confidence(confidence: object) -> Confidence:
    if confidence not in _CONFIDENCES:
        raise ValueError(f"a confidence is one of {', '.join(_CONFIDENCES)}, not {confidence!r}")
    return _CONFIDENCES[_CONFIDENCES.index(confidence)]


def _check_flag(flag: object, what: str) -> bool:
    if flag not in (False, True, None):
        raise ValueError(f"{what} is true or false, not {flag!r}")
    return bool(flag)


def _check_time(time: object) -> int:
    if not isinstance(time, int | Integral) or not -(2**63) <= int(time) < 2**63:
        raise ValueError(f"a time is a whole number of microseconds that fits in 64 bits, not {time!r}")
    return int(time)


def check_review(
    a: object,
    b: object,
    decision: object,
    reviewer: object,
    confidence: object,
    photobomb: object,
    authoritative: object,
    time: object,
) -> WaitingReview:
    review = Review(
        check_text(reviewer, "a reviewer"),
        _check_decision(decision),
        time=None if time is None else _check_time(time),
        confidence=None if confidence is None else _check_confidence(confidence),
        photobomb=photobomb is not False and _check_flag(photobomb, "photobomb"),
        authoritative=authoritative is not False and _check_flag(authoritative, "authoritative"),
    )
    return WaitingReview(*check_pair(a, b), review)


def check_candidate_ids(candidate: object) -> Candidate:
    """Return a caller's candidate with its ids as text."""
    if not isinstance(candidate, Candidate):
        raise ValueError(f"a candidate must be a crowdtally.graph.Candidate, not {candidate!r}")
    a, b = check_pair(candidate.a, candidate.b)
    return msgspec.structs.replace(candidate, a=a, b=b)


def check_candidate(candidate: Candidate) -> None:
    if candidate.a == candidate.b:
        raise ValueError(f"a pair needs two annotations, and both are {candidate.a!r}")
    match, no_match, incomparable = candidate.match, candidate.no_match or 0.0, candidate.incomparable
    try:
        in_range = 0 <= match <= 1 and 0 <= no_match <= 1 and 0 <= incomparable <= 1 and 0 <= candidate.photobomb <= 1
    except TypeError:
        in_range = False
    if not in_range:
        raise ValueError(f"probabilities are numbers from 0 to 1, unlike those of {candidate!r}")
    if match + no_match + incomparable > 1 + _ROUNDING:
        raise ValueError(f"match, no_match and incomparable add up to more than 1 in {candidate!r}")


def check_dimensions(dimensions: int, expected: int | None) -> None:
    if not 1 <= dimensions <= MOST_DIMENSIONS:
        raise ValueError(f"an embedding has from 1 to {MOST_DIMENSIONS:,} numbers, not {dimensions:,}")
    if expected is not None and dimensions != expected:
        raise ValueError(f"this embedding has {dimensions} numbers, and the earlier ones have {expected}")


def check_embeddings(embeddings: "ArrayLike") -> "NDArray[np.float32]":
    """Return embeddings as an (n, d) array in which every row has a direction."""
    import numpy as np

    try:
        with np.errstate(over="ignore"):
            array = np.asarray(embeddings, dtype=np.float32)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("embeddings must be rows of numbers, all of one length") from None
    if array.ndim != 2:
        raise ValueError(f"embeddings must have the shape (annotations, dimensions), not {array.shape}")
    check_dimensions(array.shape[1], None)
    for fault, sound in (
        ("holds NaN or infinity", np.isfinite(array).all(axis=1)),
        ("is all zeros", array.any(axis=1)),
    ):
        if not sound.all():
            raise ValueError(f"the embedding{f' in row {sound.argmin()}' if len(array) > 1 else ''} {fault}")
    return array
