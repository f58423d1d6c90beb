"""The reviews of each pair: recording them, taking them back, and weighing them again as reviewers become known."""

from collections import Counter
from collections.abc import Iterable

from crowdtally.graph.individuals.merging import Merging
from crowdtally.graph.reviews.audit import Audit
from crowdtally.graph.reviews.base_rates import BaseRates, kind_of_pair
from crowdtally.graph.reviews.reliability import Crowd
from crowdtally.graph.structure.decision_graph import DecisionGraph
from crowdtally.graph.structure.evidence import AUTHORITY, NAT, WHOLE, probability_of, weigh
from crowdtally.graph.structure.facts import (
    INCOMPARABLE,
    KEPT,
    MATCH,
    UNGRADED,
    UNREVIEWED,
    Counters,
    Pair,
    Review,
    key_of,
)

MOST_REPLACED = 20
_STRONGEST_SURROUNDINGS = 5 * NAT
_NOTABLE_CHANGE = NAT // 3
_GOLDEN_STEP = 0x9E3779B9


class Ledger:
    def __init__(self, graph: DecisionGraph, merging: Merging, crowd: Crowd, counters: Counters) -> None:
        self._graph = graph
        self._journal = graph.journal
        self._merging = merging
        self._crowd = crowd
        self.counters = counters
        self.edges = {pair.serial: pair for pair in graph.pairs() if pair.serial >= 0}
        self.audit = Audit(self.edges.values())
        self._base_rates = BaseRates(self.edges.values())
        self.photobombs: Counter[int] = Counter()
        """How many current reviews flag each annotation."""
        for pair in self.edges.values():
            for review in pair.reviews:
                review.reviewer = crowd.reviewers[review.reviewer].name  # One string for all, as before the load.
                self._count_photobomb(pair, review, 1)

    def record(self, a: int, b: int, review: Review) -> Pair | None:
        """Add a review, and return its pair, or None if it is a repeat. The caller settles the graph."""
        graph = self._graph
        pair = graph.pairs_of[a].get(b)
        if pair is None:
            pair = Pair(a, b) if a < b else Pair(b, a)
            graph.add_pair(pair)
        elif (
            pair.reviews
            and review.time is not None
            and _statement(review) in map(_statement, (*pair.reviews, *pair.replaced))
        ):
            return None
        if pair.serial < 0:
            self.enrol(pair)
        self._crowd.admit(review)
        if review.photobomb:
            self._count_photobomb(pair, review, 1)
        before, pair.reviews = pair.reviews, (*pair.reviews, review)
        for earlier in before:
            if earlier.reviewer != review.reviewer:
                continue
            late = review.time is not None and earlier.time is not None and review.time < earlier.time
            self._retire(pair, review if late else earlier)
            for forgotten in pair.replaced[:-MOST_REPLACED]:
                self._crowd.forget(forgotten)
            pair.replaced = pair.replaced[-MOST_REPLACED:]
        self._reweigh(pair)
        return pair

    def enrol(self, pair: Pair) -> None:
        """Make a candidate an edge."""
        if pair.probability is not None:
            self._journal.deleted_candidates.add((pair.a, pair.b))
        pair.serial, pair.generation = self.counters.edges, KEPT
        border = self._graph.border_of(pair.a, pair.b)
        pair.first_look = border is not None and not border.decided
        self.counters.edges += 1
        self.edges[pair.serial] = pair
        self._journal.partners.update((pair.a, pair.b))

    def withdraw(self, pair: Pair, reviewer: str) -> None:
        """Take back all that a reviewer has said of a pair."""
        if not self._strike(pair, [review for review in pair.reviews if review.reviewer == reviewer]):
            return
        if pair.reviews:
            self._reweigh(pair)
        elif pair.probability is None or not self._graph.comparable(pair.a, pair.b):
            self.forget(pair)
        else:
            self._unenrol(pair)
            self._journal.pairs.add(pair)

    def forget(self, pair: Pair) -> None:
        """Remove a pair, with all its reviews."""
        if pair.serial >= 0:
            self._strike(pair, pair.reviews)
            self._unenrol(pair)
        self._graph.remove_pair(pair)
        self._merging.notice(pair)
        pair.generation = KEPT
        self._journal.pairs.discard(pair)
        self._journal.deleted_candidates.add((pair.a, pair.b))

    def reviewed_by(self, reviewer: str) -> list[Pair]:
        pairs = [pair for pair in self.edges.values() for review in pair.reviews if review.reviewer == reviewer]
        return sorted(pairs, key=lambda pair: pair.serial)

    def rename(self, reviewer: str, pseudonym: str) -> None:
        for pair in self.reviewed_by(reviewer):
            for review in (*pair.reviews, *pair.replaced):
                if review.reviewer == reviewer:
                    review.reviewer = pseudonym
            self._journal.pairs.add(pair)
        if reviewer in self._crowd.reviewers:
            self._crowd.rename(reviewer, pseudonym)

    def grade(self, pair: Pair) -> int:
        """Grade a pair's reviews and its prediction by the present graph. Return the prior that it was given."""
        if not pair.reviews:
            return 0
        graph, standing = self._graph, pair.standing
        label, other_label = graph.labels[pair.a], graph.labels[pair.b]
        if pair.predicted:
            self._audit(pair, same=label == other_label)
        if standing.authoritative:
            evidence = standing.evidence
        elif label == other_label:
            evidence = self._attachment(pair.a, pair.b, _STRONGEST_SURROUNDINGS)
            evidence = evidence and self._attachment(pair.b, pair.a, evidence)
        else:
            border = graph.individuals[label].borders[other_label]
            evidence = -AUTHORITY if border.twins else border.evidence - standing.evidence
            evidence = evidence and max(-_STRONGEST_SURROUNDINGS, min(_STRONGEST_SURROUNDINGS, evidence))
        kind = self._kind(pair)
        prior = self._base_rates.prior(pair, kind)
        outside = evidence if pair.probability is None else evidence + prior
        could_match, could_differ = outside >= 0, outside <= 0
        for review in pair.reviews:
            evidence += review.weight
            could_match &= review.decision != "no_match"
            could_differ &= review.decision != "match"
        belief = round(WHOLE * probability_of(evidence + prior))
        if standing.state == INCOMPARABLE:
            changed = self._base_rates.file(pair, UNGRADED, 0)
        else:
            changed = self._base_rates.file(pair, kind, belief)
        # Answers that nothing opposes count as wholly right. Or a run of true matches would pile up fractions of
        # false alarms, with no rejections beside them, until a match counted for nothing.
        belief = WHOLE if could_match else 0 if could_differ else belief
        for review in pair.reviews:
            if not review.authoritative:
                changed |= self._crowd.grade(review, belief, not -NAT < evidence - review.weight < NAT)
        if changed:
            self._journal.regraded.add(pair)
        return prior

    def revisit(self) -> None:
        """Grade and weigh one older pair again. Steps of the golden ratio spread the visits evenly over history."""
        counters, crowd = self.counters, self._crowd
        counters.revisits += 1
        pair = self.edges.get((counters.revisits * _GOLDEN_STEP & 0xFFFFFFFF) * counters.edges >> 32)
        if pair is None:
            return
        outdated = abs(self.grade(pair) - pair.prior) > NAT
        for review in pair.reviews:
            crowd.keep_up(crowd.reviewers[review.reviewer])
            outdated |= abs(crowd.weight_of(review) - review.weight) > _NOTABLE_CHANGE + abs(review.weight) // 8
        if outdated:
            self._reweigh(pair)

    def relearn(self) -> None:
        """Make one full pass of expectation and maximisation, and regroup as it goes."""
        pairs = [pair for _, pair in sorted(self.edges.items()) if pair.reviews]
        for pair in pairs:
            self.grade(pair)
        for reviewer in self._crowd.reviewers.values():
            self._crowd.learn(reviewer)
        # A pair's prior depends on its neighbours' matches, so the doubtful ones give way first.
        for pair in sorted(pairs, key=lambda pair: (pair.standing.state != MATCH, self._doubt_order(pair))):
            self._reweigh(pair)
            self._merging.settle()

    def _doubt_order(self, pair: Pair) -> int:
        evidence = sum(map(self._crowd.weight_of, pair.reviews))
        return evidence if pair.standing.state == MATCH else -evidence

    def _reweigh(self, pair: Pair) -> None:
        for review in pair.reviews:
            review.weight = self._crowd.weight_of(review)
        pair.prior = self._base_rates.prior(pair, self._kind(pair))
        self._merging.restand(pair, weigh(pair.reviews, pair.prior if pair.probability is None else 0))
        self._journal.pairs.add(pair)

    def _audit(self, pair: Pair, *, same: bool) -> None:
        if INCOMPARABLE in (pair.predicted, pair.standing.state):
            right = pair.predicted == pair.standing.state
        else:
            right = (pair.predicted == MATCH) == same
        if pair.audited != (1 if right else -1):
            self.audit.mark(pair, 1 if right else -1)
            self._journal.regraded.add(pair)

    def _kind(self, pair: Pair) -> int:
        if pair.probability is not None:
            return kind_of_pair(pair, 0)
        neighbours = self._graph.connectivity.neighbours
        ours, theirs = neighbours(pair.a), neighbours(pair.b)
        linked = pair.b in ours
        return kind_of_pair(pair, (len(ours) > linked) + (len(theirs) > linked))

    def _attachment(self, annotation: int, without: int, most: int) -> int:
        """Sum an annotation's other matches inside its individual, which bounds the evidence by any other path."""
        pairs, total = self._graph.pairs_of[annotation], 0
        for other in self._graph.connectivity.neighbours(annotation):
            if other != without:
                total += pairs[other].standing.evidence
                if total >= most:
                    return most
        return total

    def _retire(self, pair: Pair, review: Review) -> None:
        pair.reviews = tuple(other for other in pair.reviews if other is not review)
        pair.replaced += (review,)
        self._crowd.retire(review)
        self._count_photobomb(pair, review, -1)

    def _strike(self, pair: Pair, reviews: Iterable[Review]) -> bool:
        """Remove current reviews, and the ones that they replaced. Say whether there were any."""
        reviewers = set()
        for review in reviews:
            self._retire(pair, review)
            reviewers.add(review.reviewer)
        for review in pair.replaced:
            if review.reviewer in reviewers:
                self._crowd.forget(review)
        pair.replaced = tuple(review for review in pair.replaced if review.reviewer not in reviewers)
        return bool(reviewers)

    def _unenrol(self, pair: Pair) -> None:
        self._merging.restand(pair, UNREVIEWED)
        self.audit.mark(pair, 0)
        self._base_rates.file(pair, UNGRADED, 0)
        del self.edges[pair.serial]
        pair.serial, pair.first_look, pair.prior = -1, False, 0
        annotations = self._graph.annotations
        self._journal.regraded.discard(pair)
        self._journal.deleted_edges[pair.a, pair.b] = key_of(annotations[pair.a].id, annotations[pair.b].id)
        self._journal.partners.update((pair.a, pair.b))

    def _count_photobomb(self, pair: Pair, review: Review, sign: int) -> None:
        if review.photobomb:
            self.photobombs[pair.a] += sign
            self.photobombs[pair.b] += sign


def _statement(review: Review) -> tuple[object, ...]:
    return review.reviewer, review.time, review.decision, review.confidence, review.photobomb, review.authoritative
