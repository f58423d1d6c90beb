"""The audit that a matcher must pass before its word decides anything."""

from collections import defaultdict
from collections.abc import Container, Iterable
from math import sqrt

from sortedcontainers import SortedList

from crowdtally.graph.schema.events import Candidate
from crowdtally.graph.schema.settings import Settings
from crowdtally.graph.structure.facts import INCOMPARABLE, MATCH, NO_MATCH, OPEN, Pair

_SPOT_CHECK_ONE_IN = 10
_AUDITS_REMEMBERED = 4
"""Only the latest checks count, this many times `audit` of them, so that a good past cannot hide a bad present."""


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
    """How often reviewers have borne out the latest predictions of each state. Each was made before its review."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._checked: defaultdict[int, SortedList] = defaultdict(SortedList)
        self._wrong: defaultdict[int, SortedList] = defaultdict(SortedList)
        for pair in pairs:
            audited, pair.audited = pair.audited, 0
            self.mark(pair, audited)

    def mark(self, pair: Pair, audited: int) -> None:
        if pair.audited:
            self._checked[pair.predicted].remove(pair.serial)
            self._wrong[pair.predicted].discard(pair.serial)
        if audited:
            self._checked[pair.predicted].add(pair.serial)
        if audited < 0:
            self._wrong[pair.predicted].add(pair.serial)
        pair.audited = audited

    def earned(self, settings: Settings, held: Container[int]) -> list[int]:
        """Return the states that may be decided automatically, given those that may be so far.

        Nearly every pair is a non-match, so a useless matcher can be right about those. It must first find matches.
        """
        states = []
        for state, threshold in thresholds(settings).items() if settings.automatic else ():
            if not settings.audit or self._passes(state, threshold, settings.audit, state in held):
                states.append(state)
            elif state == MATCH:
                break
        return states

    def _passes(self, state: int, threshold: float, audit: int, held: bool) -> bool:
        """Reviewers err too, so a right that is held is lost only beyond two standard deviations of the errors."""
        checked, wrong = self._checked[state], self._wrong[state]
        if len(checked) < audit:
            return False
        count = min(len(checked), _AUDITS_REMEMBERED * audit)
        errors: int = len(wrong) - wrong.bisect_left(checked[-count])
        allowed = (1 - threshold) * count
        return errors <= allowed + 1e-9 + (2 * sqrt(allowed) if held else 0)
