"""When to search again, and when to stop.

A round ends when enough candidates have been turned down, or too few matches are expected of the rest. It is barren
if it merged next to nothing. The first barren round is followed by a rematch, the second by a wider one, and the
third ends the search: the candidates that are left become implicit negatives, and the individuals are at rest.
The search also ends once it has cost `effort` reviews for each individual that it was for.
Later searches are only for the individuals that are new, or that a split has made.
"""

import msgspec

from crowdtally.graph.schema.events import RematchReason, RematchRequested
from crowdtally.graph.schema.settings import Settings
from crowdtally.graph.structure.pccs import NEVER, Identity

_BARREN_ROUNDS = 3
_WIDENING = 4
"""The last round looks at this many times as many neighbours."""
_FEWEST_SEEKERS = 100
"""A search for fewer individuals is allowed the effort of this many."""
_NEGATIVES_WORTH_A_MERGE = 100
"""A round with more refusals than this for each merge is barren. Or stray merges would keep a large search going."""


class Rounds(msgspec.Struct):
    """The stored part of the schedule."""

    number: int = 0
    generation: int = 0
    pending: RematchRequested | None = None
    wanted: RematchReason | None = None
    """Why another request is due as soon as the pending one is answered."""
    rested: int = 0
    """An individual whose `since` is below this generation is at rest: it can be found, but is not searched for."""
    searching: bool = False
    embedded: int = 0
    reviews: int = 0
    negatives: int = 0
    merges: int = 0
    """The merges in this round that have not been undone."""
    barren: int = 0
    requests: dict[str, int] = {}
    roaming: bool = False
    """Whether the search looks beyond each annotation's own place, as it does after its first barren round."""
    seekers: int = 0
    """How many individuals have been added to the search since it last ended."""
    spent: int = 0
    """The reviews of its candidates since then, with their follow-ups."""
    missed: float | None = None
    """The verifier's estimate of the merges that the sought individuals lack, less the merges since it was made."""
    missed_at_rest: float = 0.0
    """The same for the individuals at rest, as it stood when their search ended."""

    def count_merge(self) -> None:
        self.merges += 1
        if self.missed is not None:
            self.missed -= 1


def is_partial(request: RematchRequested) -> bool:
    """Say whether a request is only for what is new since the one before, whose candidates then stay."""
    return request.reason in ("annotations", "split")


def sought_since(rounds: Rounds) -> range:
    """Return the values of `since` of the individuals that the pending request is for."""
    if rounds.pending is not None and is_partial(rounds.pending):
        return range(max(rounds.rested, rounds.generation - 1), rounds.generation)
    return range(rounds.rested, NEVER)


def missed_matches(rounds: Rounds) -> float | None:
    return None if rounds.missed is None else round(rounds.missed_at_rest + max(0.0, rounds.missed), 1)


class Schedule:
    def __init__(self, rounds: Rounds) -> None:
        self.rounds = rounds
        self.sought: set[Identity] = set()
        """The individuals that the next rematch searches for."""

    def track(self, identity: Identity) -> None:
        """Follow a change in an individual's `since`."""
        if self.rounds.rested <= identity.since < NEVER:
            self.sought.add(identity)
        else:
            self.sought.discard(identity)

    def seek(self, identity: Identity) -> None:
        self.rounds.seekers += identity not in self.sought
        identity.since = self.rounds.generation
        self.sought.add(identity)

    def want(self, reason: RematchReason) -> None:
        rounds = self.rounds
        if reason != "annotations":
            rounds.missed_at_rest, rounds.spent, rounds.seekers = 0.0, 0, len(self.sought)
        rounds.wanted = (rounds.wanted or reason) if reason == "annotations" else reason
        rounds.barren = 0

    def answered(self, missed: float | None) -> None:
        """End the pending request."""
        rounds = self.rounds
        assert rounds.pending is not None
        if missed is not None:
            rounds.missed = missed + (max(0.0, rounds.missed or 0.0) if is_partial(rounds.pending) else 0.0)
        rounds.pending = None

    def count_review(self, *, offered: bool, turned_down: bool) -> None:
        """Count a review. One that no matcher `offered`, as in an imported history, says nothing of the search."""
        rounds = self.rounds
        rounds.reviews += 1
        rounds.spent += offered and rounds.searching
        # The candidates of a round that has ended say nothing about the next one's.
        if offered and turned_down and (rounds.pending is None or rounds.pending.reason == "annotations"):
            rounds.negatives += 1

    def advance(self, settings: Settings, expected_matches: float) -> RematchRequested | RematchReason | None:
        """Check the thresholds. Return a new request, or the reason why the search has just ended, or None."""
        rounds = self.rounds
        if rounds.pending is not None:
            return None
        if self.sought and (rounds.wanted or not rounds.searching):
            return self._request(rounds.wanted or "split", settings)
        rounds.wanted = None
        if rounds.spent >= settings.effort * max(rounds.seekers, _FEWEST_SEEKERS) and not settings.exhaustive:
            return self._rest("negative_reviews")
        if rounds.negatives >= (settings.rematch_negatives or max(72, rounds.embedded // 20)):
            return self._end_round("negative_reviews", settings)
        if not rounds.searching:
            return None
        if not self.sought:
            return self._rest("remaining_probability")
        if expected_matches <= settings.rematch_probability:
            return self._end_round("remaining_probability", settings)
        if rounds.reviews >= (settings.rematch_reviews or max(50, rounds.embedded // 8)):
            return self._request("reviews", settings)
        return None

    def _end_round(self, reason: RematchReason, settings: Settings) -> RematchRequested | RematchReason | None:
        rounds = self.rounds
        fruitful = rounds.merges > 0 and rounds.merges * _NEGATIVES_WORTH_A_MERGE >= rounds.negatives
        rounds.barren = 0 if fruitful else rounds.barren + 1
        rounds.roaming |= not fruitful
        rounds.merges = rounds.negatives = 0
        rounds.number += 1
        if rounds.barren >= _BARREN_ROUNDS:
            return self._rest(reason)
        return self._request(reason, settings) if self.sought else None

    def _request(self, reason: RematchReason, settings: Settings) -> RematchRequested:
        rounds = self.rounds
        rounds.generation += 1
        widening = _WIDENING if rounds.barren == _BARREN_ROUNDS - 1 else 1
        rounds.pending = RematchRequested(rounds.generation, reason, widening * settings.neighbours)
        rounds.wanted, rounds.searching = None, True
        if not is_partial(rounds.pending):
            rounds.reviews = 0
        rounds.requests[reason] = rounds.requests.get(reason, 0) + 1
        return rounds.pending

    def _rest(self, reason: RematchReason) -> RematchReason:
        rounds = self.rounds
        rounds.rested, rounds.searching = rounds.generation, False
        rounds.barren = rounds.merges = rounds.negatives = rounds.reviews = rounds.spent = rounds.seekers = 0
        rounds.roaming = False
        if rounds.missed is not None:
            rounds.missed_at_rest, rounds.missed = rounds.missed_at_rest + max(0.0, rounds.missed), 0.0
        self.sought = {identity for identity in self.sought if identity.since >= rounds.rested}
        return reason
