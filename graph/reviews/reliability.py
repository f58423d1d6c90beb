"""How far each reviewer can be trusted, learned from how their answers compare with all the other evidence.

A reviewer has two rates, as in Dawid and Skene (1979): how often they see a true match, and how often they reject a
true non-match. Each shrinks toward the reviewer's overall accuracy, and that toward the crowd's.
"""

from collections.abc import Iterable
from math import log, sqrt

import msgspec

from crowdtally.graph.schema.views import ReviewerView
from crowdtally.graph.structure.evidence import NAT, WHOLE
from crowdtally.graph.structure.facts import Journal, Review

_PRESUMED_ACCURACY = 0.95
_BEST_PRESUMED, _BEST_RATE, _WORST_RATE = 0.97, 0.995, 0.02
"""The best accuracy that is presumed of a newcomer, and the bounds on a rate, which bound the weight of a review."""
_CROWD_STRENGTH, _SKILL_STRENGTH, _RATE_STRENGTH = 20 * WHOLE, 6 * WHOLE, 4 * WHOLE
"""How many reviews the presumption about the crowd, a reviewer and one of their rates is worth."""
_LEARN_AT_ONE_IN = 32
"""A reviewer's weights are learned again once one in this many of their grades has changed."""
_SCALES = {None: 1.0, "guessing": 0.25, "unsure": 0.6, "sure": 1.0, "certain": 1.25}


class Reviewer(msgspec.Struct, array_like=True, eq=False, gc=False):
    name: str
    match_weight: int = 0
    no_match_weight: int = 0
    mentions: int = 0
    """Their reviews, replaced ones included."""
    reviews: int = 0
    checked: int = 0
    unlearned: int = 0
    """The grades that have changed since their weights were set."""
    hits: int = 0
    misses: int = 0
    rejections: int = 0
    false_alarms: int = 0

    def count(self, decision: str, as_match: int, as_no_match: int) -> None:
        if decision == "match":
            self.hits += as_match
            self.false_alarms += as_no_match
        else:
            self.misses += as_match
            self.rejections += as_no_match

    def view(self) -> ReviewerView:
        """Summarise the reviewer's own record, with a Wilson interval as wide as their checked reviews leave it."""
        graded = (self.hits + self.misses + self.rejections + self.false_alarms) / WHOLE + 2
        share = ((self.hits + self.rejections) / WHOLE + 2 * _PRESUMED_ACCURACY) / graded
        z, graded = 1.96, self.checked + 2
        centre = share + z * z / (2 * graded)
        spread = z * sqrt(share * (1 - share) / graded + z * z / (4 * graded * graded))
        low, high = (round((centre + side) / (1 + z * z / graded), 4) for side in (-spread, spread))
        confusion = {
            truth: {"match": round(matched / WHOLE, 2), "no_match": round(refused / WHOLE, 2)}
            for truth, matched, refused in (
                ("match", self.hits, self.misses),
                ("no_match", self.false_alarms, self.rejections),
            )
        }
        return ReviewerView(self.name, self.reviews, round(share, 4), (low, high), confusion)


class Crowd:
    def __init__(self, journal: Journal, reviewers: Iterable[Reviewer] = ()) -> None:
        self._journal = journal
        self.reviewers = {reviewer.name: reviewer for reviewer in reviewers}
        self.total = Reviewer("")
        for reviewer in self.reviewers.values():
            self.total.reviews += reviewer.reviews
            self.total.count("match", reviewer.hits, reviewer.false_alarms)
            self.total.count("no_match", reviewer.misses, reviewer.rejections)

    def admit(self, review: Review) -> None:
        """Count a new review."""
        reviewer = self.reviewers.get(review.reviewer)
        if reviewer is None:
            reviewer = self.reviewers[review.reviewer] = Reviewer(review.reviewer)
        review.reviewer = reviewer.name
        reviewer.mentions += 1
        reviewer.reviews += 1
        self.total.reviews += 1
        reviewer.unlearned += 1
        self.keep_up(reviewer)

    def retire(self, review: Review) -> None:
        """Stop counting a review that stays in its pair's history."""
        self._regrade(review, 0, 0, False)
        review.weight = 0
        self.reviewers[review.reviewer].reviews -= 1
        self.total.reviews -= 1
        self._journal.reviewers.add(review.reviewer)

    def forget(self, review: Review) -> None:
        """Drop a retired review, and with their last one, its reviewer."""
        reviewer = self.reviewers[review.reviewer]
        reviewer.mentions -= 1
        if not reviewer.mentions:
            del self.reviewers[reviewer.name]
        self._journal.reviewers.add(reviewer.name)

    def transfer(self, review: Review, pseudonym: str, *, current: bool) -> None:
        """Move a review, with its grade, to another name, which starts with the weights of the old one."""
        old = self.reviewers[review.reviewer]
        new = self.reviewers.get(pseudonym)
        if new is None:
            new = self.reviewers[pseudonym] = Reviewer(pseudonym, old.match_weight, old.no_match_weight)
        for reviewer, sign in ((new, 1), (old, -1)):
            reviewer.reviews += sign * current
            reviewer.checked += sign * review.checked
            reviewer.count(review.decision, sign * review.as_match, sign * review.as_no_match)
        new.mentions += 1
        self.forget(review)
        review.reviewer = new.name
        self._journal.reviewers.add(pseudonym)

    def weight_of(self, review: Review) -> int:
        """Return the evidence that a review adds by its reviewer's present reliability."""
        if review.decision == "incomparable":
            return 0
        reviewer = self.reviewers[review.reviewer]
        weight = reviewer.match_weight if review.decision == "match" else reviewer.no_match_weight
        return weight if review.confidence is None else round(weight * _SCALES[review.confidence])

    def grade(self, review: Review, belief: int, checked: bool) -> bool:
        """Count a review by how far its pair is believed to be a match, and say whether that is a change.

        This is the expectation step of Dawid and Skene. Unchecked reviews must count too: what gets checked depends
        on the answer, so the checked ones alone would give a false picture.
        """
        if review.decision == "incomparable":
            return False
        if review.confidence is None:
            return self._regrade(review, belief, WHOLE - belief, checked)
        worth = min(1.0, _SCALES[review.confidence])
        return self._regrade(review, round(worth * belief), round(worth * (WHOLE - belief)), checked)

    def keep_up(self, reviewer: Reviewer) -> None:
        """Learn a reviewer's weights again, if enough of their record has changed to move them."""
        if reviewer.unlearned * _LEARN_AT_ONE_IN >= reviewer.reviews:
            self.learn(reviewer)
        self._journal.reviewers.add(reviewer.name)

    def learn(self, reviewer: Reviewer) -> None:
        """Set a reviewer's two weights from their record. Nobody's answers are ever counted in reverse."""
        crowd = self.total
        crowd_matches, crowd_others = crowd.hits + crowd.misses, crowd.rejections + crowd.false_alarms
        strength = _CROWD_STRENGTH
        accuracy = (crowd.hits + crowd.rejections + strength * _PRESUMED_ACCURACY) / (
            crowd_matches + crowd_others + strength
        )
        crowd_sensitivity = (crowd.hits + strength * accuracy) / (crowd_matches + strength)
        crowd_specificity = (crowd.rejections + strength * accuracy) / (crowd_others + strength)

        matches, others = reviewer.hits + reviewer.misses, reviewer.rejections + reviewer.false_alarms
        skill = (reviewer.hits + reviewer.rejections + _SKILL_STRENGTH * min(accuracy, _BEST_PRESUMED)) / (
            matches + others + _SKILL_STRENGTH
        )
        sensitivity = _rate(reviewer.hits, matches, skill + crowd_sensitivity - accuracy)
        specificity = _rate(reviewer.rejections, others, skill + crowd_specificity - accuracy)
        reviewer.unlearned = 0
        reviewer.match_weight = max(0, round(NAT * log(sensitivity / (1 - specificity))))
        reviewer.no_match_weight = min(0, round(NAT * log((1 - sensitivity) / specificity)))
        self._journal.reviewers.add(reviewer.name)

    def _regrade(self, review: Review, as_match: int, as_no_match: int, checked: bool) -> bool:
        more_match, more_no_match = as_match - review.as_match, as_no_match - review.as_no_match
        if not more_match and not more_no_match and checked == review.checked:
            return False
        reviewer, total = self.reviewers[review.reviewer], self.total
        reviewer.unlearned += 1
        reviewer.checked += checked - review.checked
        review.as_match, review.as_no_match, review.checked = as_match, as_no_match, checked
        reviewer.count(review.decision, more_match, more_no_match)
        total.count(review.decision, more_match, more_no_match)
        self._journal.reviewers.add(review.reviewer)
        return True


def _rate(right: int, answers: int, expected: float) -> float:
    rate = (right + _RATE_STRENGTH * min(expected, _BEST_RATE)) / (answers + _RATE_STRENGTH)
    return _BEST_RATE if rate > _BEST_RATE else _WORST_RATE if rate < _WORST_RATE else rate
