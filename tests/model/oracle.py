"""The model's counts and scores, recomputed slowly and obviously from its facts."""

import math
from collections import Counter

from crowdtally.model.kernels import cells
from crowdtally.model.kernels.layout import NONE, ONE, OPENED
from crowdtally.model.kernels.scoring import rule as scoring
from crowdtally.model.state.statistics import parts_of

CROWD = -1


def rows_of(memory, slot):
    index = memory.items.rows["first_vote"][slot]
    while index != NONE:
        yield (vote := memory.items.votes.rows[index])
        index = vote["next"]


def votes_by_item(memory):
    return {
        slot: [(int(vote["annotator"]), int(vote["label"])) for vote in rows_of(memory, slot) if vote["label"] != NONE]
        for slot in memory.items.in_order().tolist()
    }


class Counts:
    """In fixed point, over every item but ``without``."""

    def __init__(self, memory, without=None):
        self.sizes, self.seen, self.right, self.errors = Counter(), Counter(), Counter(), Counter()
        self.judged, self.agreed = Counter(), Counter()
        votes = votes_by_item(memory)
        for index in votes:
            item = memory.items.rows[index]
            slots = zip(item["classes"].tolist(), item["class_labels"].tolist(), item["shares"].tolist(), strict=True)
            for class_id, own, share in slots:
                if index != without and share:
                    self.sizes[class_id] += share
                    for annotator, label in votes[index] if item["teaches"] else []:
                        self._count(annotator, class_id, own, label, share)
                        self._count(CROWD, class_id, own, label, share)

    def _count(self, who, class_id, own, label, share):
        self.seen[who, class_id] += share
        self.judged[who] += share * (own != NONE)
        if label == own:
            self.right[who, class_id] += share
            self.agreed[who] += share
        else:
            self.errors[who, class_id, label] += share


def held_counts(memory):
    """What the kernels hold, in the shape of Counts: (sizes, seen, right, errors, judged, agreed)."""
    sizes, seen, right, errors, judged, agreed = (Counter() for _ in range(6))
    statistics = memory.statistics
    for key, count, own, owner, _ in statistics.cells.rows.tolist():
        (kind, class_id, label), who = parts_of(key), max(owner, CROWD)
        if kind == cells.ROW:
            seen[who, class_id], right[who, class_id] = count, own
        elif kind == cells.ERROR:
            errors[who, class_id, label] = count
    for class_id, row in enumerate(statistics.classes.rows):
        sizes[class_id], seen[CROWD, class_id], right[CROWD, class_id] = row["weight"], row["judged"], row["agreed"]
    for who, row in [(CROWD, statistics.questions.rows[0]), *enumerate(statistics.annotators.rows)]:
        judged[who], agreed[who] = row["judged"], row["agreed"]
    return sizes, seen, right, errors, judged, agreed


def _shrunk(hits, trials, mean, strength):
    return (hits / ONE + strength * mean) / (trials / ONE + strength)


def _odds(probability):
    return probability / (1 - probability)


def posterior(memory, index, candidates):
    """An item's posterior over these classes, which leave the rest of the probability to all other classes."""
    counts, votes = Counts(memory, without=index), votes_by_item(memory)
    tally = Counter(label for cast in votes.values() for _, label in cast)
    popularity = {label: (count + 1) / (tally.total() + len(tally) + 1) for label, count in tally.items()}
    crowd = _shrunk(counts.agreed[CROWD], counts.judged[CROWD], scoring.CROWD_SKILL, scoring.CROWD_STRENGTH)

    def skill(who):
        return _shrunk(counts.agreed[who], counts.judged[who], crowd, scoring.SKILL_STRENGTH)

    def error_rate(who, class_id, label, mean, strength):
        errors = counts.seen[who, class_id] - counts.right[who, class_id]
        return _shrunk(counts.errors[who, class_id, label], errors, mean, strength)

    def probability(who, class_id, label):
        own = memory.register.classes.rows["label"][class_id]
        ease = _shrunk(counts.right[CROWD, class_id], counts.seen[CROWD, class_id], crowd, scoring.CLASS_STRENGTH)
        odds = _odds(ease) * _odds(skill(who)) / _odds(crowd)
        right = _shrunk(
            counts.right[who, class_id], counts.seen[who, class_id], odds / (1 + odds), scoring.ROW_STRENGTH
        )
        if label == own:
            return right
        base = popularity[label] / (1 - popularity.get(own, 0))
        of_crowd = error_rate(CROWD, class_id, label, base, scoring.CLASS_STRENGTH * (1 - crowd))
        return (1 - right) * error_rate(who, class_id, label, of_crowd, scoring.ERROR_STRENGTH)

    priors = {class_id: counts.sizes[class_id] / ONE + 1 for class_id in candidates}
    others = (
        counts.sizes.total() / ONE + (memory.register.classes.rows["status"] == OPENED).sum() - sum(priors.values())
    )
    rest = (max(others, 0) + memory.register.questions.rows["beta"][0]) * math.prod(
        (1 - skill(who)) * popularity[label] for who, label in votes[index]
    )
    scores = {
        class_id: prior * math.prod(probability(who, class_id, label) for who, label in votes[index])
        for class_id, prior in priors.items()
    }
    return {class_id: score / (sum(scores.values()) + rest) for class_id, score in scores.items()}
