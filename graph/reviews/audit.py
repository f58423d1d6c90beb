"""The audit that a matcher must pass before its word decides anything."""

from collections import Counter
from collections.abc import Iterable

from crowdtally.graph.schema.events import Candidate
from crowdtally.graph.schema.settings import Settings
from crowdtally.graph.structure.facts import INCOMPARABLE, MATCH, NO_MATCH, OPEN, Pair

_SPOT_CHECK_ONE_IN = 10


def thresholds(settings: Settings) -> dict[int, float]:
    return {
        MATCH: settings.match_threshold,
        NO_MATCH: settings.no_match_threshold,
        INCOMPARABLE: settings.incomparable_threshold,
    }


def prediction(candidate: Candidate, settings: Settings) -> int:
    """Return the state whose threshold a candidate passes, or OPEN. Thresholds are 0.5 or more, so it is the likeliest.

    >>> prediction(Candidate("a", "b", 0.99), Settings()) == MATCH
    True
    >>> prediction(Candidate("a", "b", 0.99, photobomb=0.5), Settings()) == OPEN
    True
    """
    if candidate.photobomb >= settings.photobomb_threshold:
        return OPEN
    if candidate.match > settings.match_threshold:
        return MATCH
    if candidate.incomparable > settings.incomparable_threshold:
        return INCOMPARABLE
    no_match = 1 - candidate.match - candidate.incomparable if candidate.no_match is None else candidate.no_match
    return NO_MATCH if no_match > settings.no_match_threshold else OPEN


def is_spot_check(pair: Pair) -> bool:
    """Say whether a pair is left to people, so that the audit goes on."""
    return ((pair.a * 0x9E3779B1 + pair.b * 0x85EBCA6B) >> 16) % _SPOT_CHECK_ONE_IN == 0


class Audit:
    """How often reviewers have borne out the predictions of each state. Each was made before its pair's review."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._counts = Counter((pair.predicted, pair.audited) for pair in pairs if pair.audited)
        self._verdict: tuple[Settings, tuple[int, ...]] | None = None

    def mark(self, pair: Pair, audited: int) -> None:
        if pair.audited:
            self._counts[pair.predicted, pair.audited] -= 1
        if audited:
            self._counts[pair.predicted, audited] += 1
        pair.audited, self._verdict = audited, None

    def earned(self, settings: Settings) -> tuple[int, ...]:
        """Return the states that may be decided automatically.

        Nearly every pair is a non-match, so a useless matcher can be right about those. It must first find matches.
        """
        if self._verdict is not None and self._verdict[0] is settings:
            return self._verdict[1]
        states = []
        for state, threshold in thresholds(settings).items() if settings.automatic else ():
            right, wrong = self._counts[state, 1], self._counts[state, -1]
            if not settings.audit or (right + wrong >= settings.audit and right >= threshold * (right + wrong)):
                states.append(state)
            elif state == MATCH:
                break
        self._verdict = settings, tuple(states)
        return self._verdict[1]
