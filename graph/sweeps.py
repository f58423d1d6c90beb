"""Work on all of the graph, done in steps of bounded size, so that other inputs need not wait for it."""

from crowdtally.graph.individuals.merging import Merging
from crowdtally.graph.individuals.naming import Naming
from crowdtally.graph.rematch import Schedule
from crowdtally.graph.reviews.candidates import Candidates
from crowdtally.graph.reviews.ledger import Ledger
from crowdtally.graph.saving.records import Sweep
from crowdtally.graph.structure.decision_graph import DecisionGraph
from crowdtally.graph.structure.facts import Pair

STEP = 2000
"""The edges or annotations that one step visits."""
_REFIT_PASSES = 8


class Sweeper:
    """Sweeps run one after another, each over the edges by serial or the annotations by number."""

    def __init__(
        self,
        sweeps: list[Sweep],
        graph: DecisionGraph,
        naming: Naming,
        merging: Merging,
        ledger: Ledger,
        candidates: Candidates,
        schedule: Schedule,
    ) -> None:
        self._sweeps, self._graph, self._naming, self._merging = sweeps, graph, naming, merging
        self._ledger, self._candidates, self._schedule = ledger, candidates, schedule

    def start(self, sweep: Sweep) -> None:
        """Queue a sweep, unless the same one is waiting to begin. Forgetting a person goes before any other work."""
        sweeps = self._sweeps
        if sweep not in sweeps:
            sweeps.insert(len(sweeps) if sweep.person is None else sum(bool(each.person) for each in sweeps), sweep)

    def step(self) -> None:
        budget, counters = STEP, self._ledger.counters
        while self._sweeps and budget > 0:
            sweep = self._sweeps[0]
            end = counters.annotations if sweep.kind in ("settings", "search") else counters.edges
            span = range(sweep.cursor, min(end, sweep.cursor + STEP))
            self._visit(sweep, span)
            budget, sweep.cursor = budget - len(span), span.stop
            if span.stop == end:
                self._end_pass(sweep)

    def catch_up(self, pair: Pair | None) -> None:
        """Erase or anonymise on one pair now, ahead of the sweep, so that a new review of it meets no old name."""
        for sweep in self._sweeps:
            if sweep.person is None or pair is None or pair.serial < 0:
                return
            if sweep.pseudonym is None:
                self._ledger.withdraw(pair, sweep.person)
            else:
                self._ledger.rename(pair, sweep.person, sweep.pseudonym)

    def _visit(self, sweep: Sweep, span: range) -> None:
        ledger = self._ledger
        if sweep.person is not None:
            for pair in ledger.between(span):
                self.catch_up(pair)
        elif sweep.kind == "audit":
            for pair in ledger.between(span):
                if pair.automatic:
                    self._graph.reshape(self._graph.individual_of(pair.a))
        elif sweep.kind != "refit":
            self._visit_annotations(sweep, span)
        elif sweep.passes % 2:
            ledger.reweigh_all([pair for pair in ledger.between(span) if pair.reviews])
        else:
            for pair in ledger.between(span):
                ledger.grade(pair)

    def _visit_annotations(self, sweep: Sweep, span: range) -> None:
        graph = self._graph
        annotations = [graph.annotations[number] for number in span if number in graph.annotations]
        if sweep.reason is not None:
            for individual in {graph.individual_of(each.number) for each in annotations if each.embedded}:
                self._naming.seek(individual)
        if sweep.kind != "settings":
            return
        for annotation in annotations:
            pairs = graph.pairs_of[annotation.number]
            # Only a pair in doubt shows a setting: whether `patience` has run out.
            graph.journal.pairs.update(pair for pair in pairs.values() if pair.reviews and not pair.standing.evidence)
            self._candidates.filter(pairs.values())
        for individual in {graph.individual_of(annotation.number) for annotation in annotations}:
            graph.refresh(individual)
            self._merging.reconsider(individual)
            self._naming.touched.add(individual.identity.id)

    def _end_pass(self, sweep: Sweep) -> None:
        """A refit is expectation and maximisation: a pass that grades the reviews, then one that weighs them."""
        sweep.passes, sweep.cursor = sweep.passes + 1, 0
        if sweep.kind == "refit" and sweep.passes < 2 * _REFIT_PASSES:
            if sweep.passes % 2:
                self._ledger.learn()
            return
        del self._sweeps[0]
        if sweep.reason is not None:
            self._schedule.want(sweep.reason)
