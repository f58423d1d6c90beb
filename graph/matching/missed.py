"""An estimate of how many merges a search has still to find, those beyond its candidates included."""

from math import log

import numpy as np
from scipy.special import boxcox

from crowdtally.graph.matching.census import Census, Floats
from crowdtally.graph.matching.exclusions import Rows
from crowdtally.graph.matching.search import best_of_each, pair_keys
from crowdtally.graph.saving.snapshot import Snapshot


def estimate_missed(snapshot: Snapshot, census: Census, queries: Rows, groups: Rows, chances: Floats) -> float:
    """`groups` is (2, n): the individuals of each candidate, whose chance of a match is in `chances`.

    An individual expects as many partners as the chances of its candidates add up to. Further down its list, the chance
    is taken to fall as a power of the rank. An individual with m partners accounts for m / (m + 1) merges.
    """
    borders = best_of_each(pair_keys(*groups), chances, 1)
    owners, count = groups[:, borders].ravel(), len(census.sizes)
    partners = np.bincount(owners, np.tile(chances[borders], 2), minlength=count).astype(np.float64)
    asked = np.unique(census.groups[queries])
    listed = np.bincount(owners, minlength=count)[asked].clip(1)
    rank = census.refusals[asked] + listed
    further = rank * boxcox(np.maximum(1, count / rank), 1 - _decay(snapshot))  # The integral of that power.
    partners[asked] *= 1 + further / listed
    return round(float((partners / (1 + partners)).sum()), 1)


def _decay(snapshot: Snapshot) -> float:
    """Return the power by which matches have grown rarer as reviews went on: near 0 for a matcher that is no help."""
    found = [pair.outcome == "match" for pair in snapshot.reviewed if pair.first_look and pair.outcome]
    half = len(found) // 2
    # The middle of the later half is three times as far along. The made-up counts give 1 before any review.
    return max(0.0, log((sum(found[:half]) + 3) / (sum(found[half:]) + 1)) / log(3))
