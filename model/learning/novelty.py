"""The search for a class that is new and has no label: a pattern of votes that only recent items show.

The latest items are compared with a control that is spread over the project's history. A cheap screen finds labels
that have begun to share items, and a trial then weighs a class for them. An old confusion is in the control too.
"""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import NONE, ONE, Rows
from crowdtally.model.kernels.survey import lead_labels
from crowdtally.model.learning import survey
from crowdtally.model.learning.trials import Comparison, Trial, Verdict
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

LEAST_ITEMS = 50  # in the window, and in the control
WINDOWS, ITEMS_OF_A_CLASS = (256, 1024), 32  # The window grows with the classes, so that it holds some of each.
CONTROL_ITEMS = 768
LEAST_OLDER = 0.75  # of the control. Where votes fall on all items alike, the latest to get one are not new.
COMMON_VOTES, COMMON_SHARE = 5, 0.005  # of the latest items', for a label to have changed what the crowd says

LEAST_SURGE = 2.25  # in standard errors. A weaker surge is not worth the time of a trial.

# Novelty is the trial's log-likelihood ratio for a change, plus the square of the screen's surge.
LEAST_NOVELTY = 19.0
LEAST_ATTENTION = 0.92  # A flood of careless annotators is no new class.
MOST_FROM_ONE = 0.5  # Nor is one annotator who has changed their ways.
# Where the crowd or the mix of known classes has changed, the control is a poor guide, and a second trial has to agree.
SAME_CROWD, SAME_MIX = 0.9, 0.8
LEAST_CONFIRMED_CHANGE, LEAST_CONFIRMED_NOVELTY = 8.0, 25.0
MOST_ELSEWHERE, SAME_SIGNATURE, REMEMBERED_PATTERNS = 0.25, 0.8, 32

# Trials may take a fixed share of the time: each vote in one is paid for by so many in the stream, up to a debt.
VOTES_FOR_A_TRIED_VOTE, DEBT = 16, 2_000_000


class Surge(NamedTuple):
    """Two or three labels that share more of the latest items than of the control's, and how evenly they share each."""

    strength: float
    evenness: Rows


class Pattern(NamedTuple):
    """The latest items, each with its share in a new class, and how the crowd votes on that."""

    items: Indices
    shares: Rows
    evidence: float
    signature: dict[int, float]


def _control(memory: Memory, question: int, most: int, start: int, end: int) -> Indices:
    items = survey.spread(memory, question, most, end, start)
    kept: Indices = items[memory.items.rows["latest"][items] < end]
    return kept


def _start_of_vocabulary(memory: Memory, control: Indices, latest: Indices) -> int:
    """The vote row since which the crowd has had all the labels that it now uses often.

    A new label also draws wrong answers. Beside a control from before it, those would look like a new pattern.
    """
    # Labels are numbered in order of first appearance.
    last_old = survey.ballots(memory, control[:LEAST_ITEMS]).labels.max()
    said = survey.ballots(memory, latest).labels
    labels, votes = np.unique(said[said > last_old], return_counts=True)
    young = labels[votes >= max(COMMON_VOTES, COMMON_SHARE * len(said))]
    if not len(young):
        return 0
    items = np.concatenate([control, latest])
    ballots = survey.ballots(memory, items)
    rows = ballots.by_vote(memory.items.rows["latest"][items])
    return max(int(rows[ballots.labels == label].min()) for label in young)


def window_of(memory: Memory, question: int) -> int:
    return min(
        max(WINDOWS[0], ITEMS_OF_A_CLASS * int(memory.register.questions.rows["open_classes"][question])), WINDOWS[1]
    )


def _compare(memory: Memory, question: int) -> Comparison | None:
    voted = int(memory.statistics.questions.rows["weight"][question]) // ONE
    window = min(window_of(memory, question), voted // 2)
    if window < LEAST_ITEMS or voted <= memory.options["warm_up_items"]:
        return None
    latest, boundary = survey.latest(memory, question, window)
    control = _control(memory, question, max(CONTROL_ITEMS, window), 0, boundary)
    if len(control) >= LEAST_ITEMS and (start := _start_of_vocabulary(memory, control, latest)):
        control = _control(memory, question, max(CONTROL_ITEMS, window), start, boundary)
    if min(len(latest), len(control)) < LEAST_ITEMS:
        return None
    first_votes = memory.items.rows["earliest"]
    if np.mean(first_votes[control] < np.sort(first_votes[latest])[len(latest) // 2]) < LEAST_OLDER:
        return None
    items = np.concatenate([control, latest])
    ballots = survey.ballots(memory, items)
    chance = min(survey.popularity(memory, question, ballots.labels).mean(), 0.5)
    return Comparison(
        question, items, len(control), ballots, np.clip((ballots.skills - chance) / (1 - chance), 0.02, 0.98)
    )


def strongest_surge(memory: Memory, comparison: Comparison) -> Surge | None:
    _, items, old, ballots, attention = comparison
    count, new = len(items), len(items) - old
    labels, shares = np.zeros((count, 3), np.int64), np.zeros((count, 3))
    lead_labels(memory.state, ballots.starts, ballots.labels, attention, labels, shares)
    low, high = np.minimum(labels, labels[:, [1, 2, 0]]) + 1, np.maximum(labels, labels[:, [1, 2, 0]]) + 1
    groups = np.column_stack([low << 20 | high, (np.sort(labels, axis=1) + 1) @ [1 << 40, 1 << 20, 1]])
    evenness = np.column_stack([4 * shares * shares[:, [1, 2, 0]], 27 * shares.prod(axis=1)])
    item, place = np.nonzero(evenness)
    group, evenness = np.unique(groups[item, place], return_inverse=True)[1], evenness[item, place]
    total, recent = np.bincount(group, evenness), np.bincount(group, evenness * (item >= old))
    variance = np.bincount(group, evenness**2) / count - (total / count) ** 2 + 1e-9
    strength = (recent / new - (total - recent) / old) / np.sqrt(variance * (1 / old + 1 / new))
    if strength.max(initial=0) < LEAST_SURGE:
        return None
    return Surge(float(strength.max()), np.bincount(item, evenness * (group == strength.argmax()), count))


def _can_afford(memory: Memory, votes: int) -> bool:
    working, clock = memory.working, int(memory.schedule["clock"])
    if working.trials_paid_at - clock > DEBT:
        return False
    working.trials_paid_at = max(working.trials_paid_at, clock) + VOTES_FOR_A_TRIED_VOTE * votes
    return True


def was_announced(memory: Memory, pattern: Pattern) -> bool:
    """Whether its items lean to a class that is still news, or its signature is that of an earlier alert."""
    items, rows = memory.items.rows[pattern.items], memory.register.classes.rows
    ids = items["classes"]
    young = (ids != NONE) & ((rows["novel"][ids] != 0) | (rows["born"][ids] != 0))
    elsewhere = np.average(np.where(young, items["posterior"], 0).max(axis=1), weights=pattern.shares)
    if elsewhere >= MOST_ELSEWHERE:
        return True
    return any(
        sum(min(share, earlier.get(label, 0)) for label, share in pattern.signature.items()) >= SAME_SIGNATURE
        for earlier in memory.working.patterns
    )


def remember(memory: Memory, pattern: Pattern) -> None:
    """Whatever becomes of its class, this pattern is no longer news."""
    memory.working.patterns = [*memory.working.patterns, pattern.signature][-REMEMBERED_PATTERNS:]


def _is_confirmed(memory: Memory, comparison: Comparison, surge: Surge, verdict: Verdict) -> bool:
    """With what the latest items say about their annotators, and with the control in their mix of classes."""
    old, trial = comparison.old, Trial(memory, comparison, held_out=False)
    change = trial.judge(verdict.shares).change
    rise = surge.evenness[old:].mean() - np.average(surge.evenness[:old], weights=trial.weights)
    strength = surge.strength * max(rise, 0) / (surge.evenness[old:].mean() - surge.evenness[:old].mean())
    return bool(change >= LEAST_CONFIRMED_CHANGE and change + strength**2 >= LEAST_CONFIRMED_NOVELTY)


def find_pattern(memory: Memory, question: int) -> Pattern | None:
    comparison = _compare(memory, question)
    surge = None if comparison is None else strongest_surge(memory, comparison)
    if comparison is None or surge is None or not _can_afford(memory, len(comparison.attention)):
        return None
    old, trial = comparison.old, Trial(memory, comparison, held_out=True)
    verdict = trial.judge(surge.evenness[old:] ** 2)
    pattern = Pattern(comparison.items[old:], verdict.shares, verdict.gain, verdict.signature)
    if (
        verdict.change <= max(LEAST_NOVELTY - surge.strength**2, 0)
        or verdict.attention < LEAST_ATTENTION
        or verdict.loudest > MOST_FROM_ONE
        or was_announced(memory, pattern)
    ):
        return None
    steady = trial.weights.sum() >= SAME_MIX * old and trial.same_crowd() >= SAME_CROWD
    return pattern if steady or _is_confirmed(memory, comparison, surge, verdict) else None
