"""Candidates: taking them in, deciding some automatically, and letting go of those that are out of date."""

from collections.abc import Iterable

from crowdtally.graph.individuals.merging import Merging
from crowdtally.graph.reviews.audit import is_spot_check, prediction, thresholds
from crowdtally.graph.reviews.ledger import Ledger
from crowdtally.graph.schema.events import Candidate
from crowdtally.graph.structure.decision_graph import DecisionGraph
from crowdtally.graph.structure.evidence import AUTOMATIC_MATCH, IMPOSSIBLE_JOURNEY, log_odds, probability_of
from crowdtally.graph.structure.facts import (
    INCOMPARABLE,
    KEPT,
    MATCH,
    NO_MATCH,
    OPEN,
    UNREVIEWED,
    UNSOLICITED,
    Pair,
    Standing,
)

# An automatic non-match only spares a question. It is no evidence, or one matcher's errors would pile up on a border.
_DISMISSED = {NO_MATCH: Standing(NO_MATCH), INCOMPARABLE: Standing(INCOMPARABLE)}


class Candidates:
    def __init__(self, graph: DecisionGraph, merging: Merging, ledger: Ledger, earned: list[int]) -> None:
        self._graph = graph
        self._journal = graph.journal
        self._merging = merging
        self._ledger = ledger
        self._offered = {pair for pair in graph.pairs() if pair.generation != KEPT}
        """The candidates that a rematch may replace. One that has since become an edge is marked KEPT."""
        self.earned = earned
        """The states that the matcher may decide alone. The list is part of the stored state."""
        graph.trusted = MATCH in earned

    def adopt_audit(self) -> None:
        """Work out what the matcher has earned, and decide nothing by it."""
        self.earned[:] = self._ledger.audit.earned(self._graph.settings, self.earned)
        self._graph.trusted = MATCH in self.earned

    def add(self, candidates: Iterable[Candidate], generation: int) -> None:
        graph, numbers = self._graph, self._graph.numbers
        predicted = set()
        for candidate in candidates:
            a, b = numbers.get(candidate.a), numbers.get(candidate.b)
            if a is None or b is None or not graph.comparable(a, b):
                continue
            probability = round(float(candidate.match), 4)
            state = prediction(candidate, graph.settings)
            if graph.impossible_journey(a, b):
                probability, state = round(probability_of(log_odds(probability) - IMPOSSIBLE_JOURNEY), 4), OPEN
            pair = graph.pairs_of[a].get(b)
            if pair is None:
                pair = Pair(a, b, probability) if a < b else Pair(b, a, probability)
                graph.add_pair(pair)
            elif pair.serial >= 0 or (pair.generation == UNSOLICITED and generation != UNSOLICITED):
                continue
            else:
                pair.probability = probability
                self._merging.restand(pair, pair.standing if pair.standing.state == state else UNREVIEWED)
            pair.generation, pair.predicted, pair.clues = generation, state, candidate.clues
            self._offered.add(pair)
            self._journal.pairs.add(pair)
            self._merging.notice(pair)
            if pair.predicted in self.earned:
                predicted.add(pair)
            else:
                predicted.discard(pair)
        self._decide(predicted)

    def follow_audit(self) -> bool:
        """Decide the waiting candidates of a state that has just been earned, and reopen those of one that is lost.

        Return whether the right to match has come or gone.
        """
        before = self.earned.copy()
        self.adopt_audit()
        if before == self.earned:
            return False
        waiting = [pair for pair in self._offered if pair.generation != KEPT and pair.predicted != OPEN]
        for pair in waiting:
            if pair.standing.state != OPEN and pair.predicted not in self.earned:
                self._merging.restand(pair, UNREVIEWED)
                self._journal.pairs.add(pair)
        self._decide([pair for pair in waiting if pair.predicted in self.earned and pair.predicted not in before])
        return (MATCH in before) != self._graph.trusted

    def expire(self, generations: range, *, below: float) -> None:
        """Drop some generations' candidates below a probability. Those that say something about a decision are kept."""
        graph = self._graph
        self._offered = {pair for pair in self._offered if pair.generation != KEPT}
        for pair in [pair for pair in self._offered if pair.generation in generations]:
            border = graph.border_of(pair.a, pair.b)
            useful = border is None or border.decided or (pair.probability or 0) >= below
            if useful and pair.standing.state == OPEN:
                pair.generation = KEPT
                self._journal.pairs.add(pair)
            else:
                self._ledger.forget(pair)
            self._offered.remove(pair)

    def filter(self, pairs: Iterable[Pair]) -> None:
        """Drop those of some candidates that no longer pass the filters."""
        for pair in [pair for pair in pairs if pair.serial < 0 and not self._graph.comparable(pair.a, pair.b)]:
            self._ledger.forget(pair)

    def _decide(self, pairs: Iterable[Pair]) -> None:
        graph, ledger = self._graph, self._ledger
        for pair in sorted(pairs, key=lambda pair: (-(pair.probability or 0), pair.a, pair.b)):
            border = graph.border_of(pair.a, pair.b)
            if border is None or border.decided or border.twins or pair.standing.state != OPEN:
                continue
            if ledger.photobombs[pair.a] or ledger.photobombs[pair.b] or graph.impossible_journey(pair.a, pair.b):
                continue
            if (graph.settings.audit and is_spot_check(pair)) or not self._small_enough(pair):
                continue
            ledger.counters.automatic_decisions += 1
            self._journal.pairs.add(pair)
            if pair.predicted == MATCH:
                ledger.match_automatically(pair)
                self._merging.settle()
            else:
                self._merging.restand(pair, _DISMISSED[pair.predicted])

    def _small_enough(self, pair: Pair) -> bool:
        """The chance of a mistake, times the annotations that it would misplace, must stay within the threshold."""
        graph = self._graph
        size_class = graph.size_class(pair.a, pair.b)
        if pair.predicted == MATCH:
            return graph.demands.to_merge[size_class] <= AUTOMATIC_MATCH.evidence
        return (pair.probability or 0) * (1 << size_class - 1) <= 1 - thresholds(graph.settings)[pair.predicted]
