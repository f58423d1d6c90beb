"""A curator's last word: merging individuals, moving annotations, and undoing either.

An action is a set of rulings on pairs, which outrank the reviews of those pairs and leave them in place. So the rest of
the graph needs no other notion of it, and undoing it takes the rulings away. A merge is the move of a whole individual.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product

from crowdtally.graph.catalogue import Catalogue
from crowdtally.graph.individuals.merging import Merging
from crowdtally.graph.individuals.naming import Naming
from crowdtally.graph.reviews.ledger import Ledger
from crowdtally.graph.schema.events import Curated, CurationKind
from crowdtally.graph.schema.views import CurationView
from crowdtally.graph.structure.decision_graph import DecisionGraph
from crowdtally.graph.structure.evidence import TWINS
from crowdtally.graph.structure.facts import FIRM_BRIDGE, MATCH, NO_MATCH, WEAK_BRIDGE, Curation, Pair
from crowdtally.graph.structure.pccs import Individual, id_text
from crowdtally.graph.structure.separation import twins_within

MOST_MOVED = 1000
_MOST_LISTED = 20


def curation_id(number: int) -> str:
    return f"c{number}"


class Curator:
    def __init__(
        self,
        graph: DecisionGraph,
        naming: Naming,
        merging: Merging,
        ledger: Ledger,
        catalogue: Catalogue,
        curations: Iterable[Curation],
    ) -> None:
        self._graph, self._naming, self._merging = graph, naming, merging
        self._ledger, self._catalogue = ledger, catalogue
        self.curations = {curation_id(curation.number): curation for curation in curations}

    def merge(self, individual: Individual, into: Individual, time: int | None) -> Curated:
        if individual is into:
            raise ValueError(f"they are already one individual, {id_text(into.identity.id)}")
        return self._act("merge", [sorted(self._graph.members(individual))], into, time)

    def move(self, numbers: Sequence[int], to: Individual | None, time: int | None) -> Curated:
        graph = self._graph
        if not 1 <= len(numbers) <= MOST_MOVED:
            raise ValueError(f"a move takes from 1 to {MOST_MOVED:,} annotations, not {len(numbers):,}")
        by_source: dict[Individual, list[int]] = {}
        for number in sorted(set(numbers)):
            if (source := graph.individual_of(number)) is not to:
                by_source.setdefault(source, []).append(number)
        parts = list(by_source.values())
        if to is not None and not parts:
            raise ValueError(f"they are already in {id_text(to.identity.id)}")
        if to is None and len(parts) == 1 and self._is_whole(parts[0]):
            raise ValueError("they are already an individual of their own")
        return self._act("move", parts, to, time)

    def undo(self, text: str | None) -> None:
        """Undo a curation, or with None the latest that stands."""
        if text is None and self.curations:
            text = curation_id(max(curation.number for curation in self.curations.values()))
        if text is None or text not in self.curations:
            raise ValueError("there is no curation to undo" if text is None else f"there is no curation {text!r}")
        graph, curation = self._graph, self.curations.pop(text)
        graph.journal.curations.add(curation.number)
        parts = [[number for number in part if number in graph.annotations] for part in curation.parts]
        moved = {number for part in parts for number in part}
        target = curation.parts[0][0] if curation.target is None else curation.target
        for position in reversed(range(curation.target is None, len(parts))):
            if whole := self._naming.find(curation.view.to):
                self._detach(whole, parts[position], curation.ids[position], target)
        kept = self._naming.find(curation.view.to)
        if kept is not None and curation.lent_name is not None and curation.lent_name == kept.identity.name:
            self._naming.call(kept, None)

        ruled = self._ledger.ruled_by(curation.number)
        bridges = [pair for pair, state in ruled if state in (WEAK_BRIDGE, FIRM_BRIDGE)]
        severed = [pair for pair, state in ruled if state == NO_MATCH]
        joined = [pair for pair, state in ruled if state == MATCH]
        for pair in [pair for pair in joined if graph.labels[pair.a] != graph.labels[pair.b]]:
            joined.remove(pair)
            self._ledger.unrule(pair, curation.number)
        for pair in severed:
            self._ledger.unrule(pair, curation.number)
        for pair in severed:
            border = graph.border_of(pair.a, pair.b)
            if border is not None and pair.standing.state == MATCH and border.evidence > TWINS * (border.twins - 1):
                self._merging.merge(border, graph.individual_of(pair.b if pair.a in moved else pair.a).identity)
        for number in sorted(moved):
            if (annotation := graph.annotations[number]).moved_by == curation.number:
                annotation.moved_by = 0
                self._catalogue.link(annotation)
        for pair in joined + bridges:
            self._ledger.unrule(pair, curation.number)

    def _act(self, kind: CurationKind, parts: list[list[int]], to: Individual | None, time: int | None) -> Curated:
        graph, counters = self._graph, self._ledger.counters
        counters.rulings += 1
        number = counters.rulings
        sources = [graph.individual_of(part[0]).identity for part in parts]
        names = [source.name for source in sources]
        target = None if to is None else min(graph.members(to))
        whole = [self._is_whole(part) for part in parts]
        for part, is_whole in zip(parts, whole, strict=True):
            if not is_whole:
                self._take_out(part, number)
        ids = [graph.annotations[part[0]].individual for part in parts]
        anchor, lent_name = parts[0][0] if target is None else target, None
        for position in range(target is None, len(parts)):
            self._join(parts[position][0], anchor, number)
            joined = graph.individual_of(anchor)
            brought = [names[position]] if whole[position] else []
            if joined.identity.name is None and (
                name := next(filter(None, brought + self._catalogue.names_of(joined)), None)
            ):
                self._naming.call(joined, lent_name := name)
        identity = graph.individual_of(anchor).identity
        moved = [member for part in parts for member in part]
        view = CurationView(
            curation_id(number),
            kind,
            [graph.annotations[member].id for member in moved[:_MOST_LISTED]],
            len(moved),
            [id_text(source.id) for source in sources[:_MOST_LISTED]],
            names[:_MOST_LISTED],
            id_text(identity.id),
            identity.name,
            time,
        )
        self.curations[view.curation] = Curation(number, parts, ids, target, lent_name, view)
        graph.journal.curations.add(number)
        return Curated(view.curation, kind, view.to)

    def _is_whole(self, part: list[int]) -> bool:
        return len(part) == self._graph.size(self._graph.individual_of(part[0]))

    def _take_out(self, part: list[int], number: int) -> None:
        """Make some members an individual of their own. The others stay together, and keep the id and the name."""
        graph, ledger, leaving = self._graph, self._ledger, set(part)
        source = graph.individual_of(part[0])
        rest = set(graph.members(source)) - leaving
        within = [pair for pair in self._pairs(part, leaving) if pair.standing.evidence < 0]
        for a, b in [*pairwise(part), *((pair.a, pair.b) for pair in within)]:
            ledger.rule(a, b, number, MATCH)
        across = [pair for pair in self._pairs(part, rest) if pair.standing.state == MATCH]
        for pair in across:  # Only a bond outranks this ruling, so the pair stays on record when its bond goes.
            if pair.bond:
                ledger.rule(pair.a, pair.b, number, NO_MATCH)
        self._bridge(rest, across, number)

        absorbed = {former.name for former in self._naming.absorbed_by(source)} - {source.identity.name}
        self._naming.leaving = leaving
        for annotation in [graph.annotations[member] for member in part]:
            name = annotation.catalogue_name
            # An absorbed name whose annotations all leave goes with them.
            if name is None or name not in absorbed or not leaving.issuperset(self._catalogue.chains[name]):
                self._catalogue.leave(annotation)
                annotation.moved_by = annotation.moved_by if name is None else number
        for pair in self._pairs(part, rest):
            if pair.standing.state == MATCH:
                ledger.rule(pair.a, pair.b, number, NO_MATCH)
        self._naming.leaving = ()
        # Twins that a curator had joined stay joined, on either side.
        for member, state in ((part[0], MATCH), (min(rest), FIRM_BRIDGE)):
            for a, b in twins_within(graph.individual_of(member)):
                ledger.rule(a, b, number, state)

    def _bridge(self, rest: set[int], across: list[Pair], number: int) -> None:
        """Link the pieces that only the leavers held together. Reviewers check a link that no authority had made."""
        graph = self._graph
        pieces = self._pieces(rest)
        names = [{graph.annotations[member].catalogue_name for member in piece} - {None} for piece in pieces]
        firm = {pair.a if pair.a in rest else pair.b for pair in across if pair.standing.authoritative}
        linked, linked_names = list(pieces[0]), names[0]
        for piece, piece_names in zip(pieces[1:], names[1:], strict=True):
            free = (ends for ends in product(piece, linked) if not self._is_edge(*ends))
            if not piece_names & linked_names:  # The catalogue mends its own chains.
                ends = next(free, None)
                by_authority = not firm.isdisjoint(piece) and not firm.isdisjoint(linked)
                state = FIRM_BRIDGE if by_authority or ends is None else WEAK_BRIDGE
                self._ledger.rule(*(ends or (piece[0], linked[0])), number, state)
            linked += piece
            linked_names |= piece_names

    def _join(self, member: int, anchor: int, number: int) -> None:
        """Merge one annotation's individual into another's, overruling all that stood between them."""
        graph = self._graph
        ours, theirs = graph.individual_of(member), graph.individual_of(anchor)
        border = graph.border_of(member, anchor)
        opposed = {(pair.a, pair.b) for pair in (border.pairs if border else ()) if pair.standing.evidence < 0}
        twins = {(a, b) for a, b in twins_within(ours, theirs) if graph.labels[a] != graph.labels[b]}
        for a, b in sorted(opposed | twins) or [(member, anchor)]:
            self._ledger.rule(a, b, number, MATCH)
        self._merging.merge(ours.borders[theirs.label], theirs.identity)

    def _detach(self, individual: Individual, part: list[int], identifier: int, target: int) -> None:
        """Part what a curation joined. Annotations that have joined since go with the side that holds them."""
        graph = self._graph
        members = set(graph.members(individual))
        leaving = members.intersection(part)
        if not leaving or leaving == members:
            return
        staying = max(self._pieces(members - leaving), key=lambda piece: (target in piece, len(piece)))
        side = members.difference(staying)
        across = self._pairs(sorted(side), set(staying))
        if any(pair.bond for pair in across):  # The catalogue has since given them one name.
            return
        self._naming.leaving, self._naming.revived = side, identifier
        self._merging.part(individual, side)
        self._naming.leaving, self._naming.revived = (), None
        for pair in across:
            for number, state in pair.rulings:
                if state in (WEAK_BRIDGE, FIRM_BRIDGE):
                    self._ledger.unrule(pair, number)

    def _is_edge(self, a: int, b: int) -> bool:
        pair = self._graph.pairs_of[a].get(b)
        return pair is not None and pair.serial >= 0

    def _pairs(self, members: list[int], others: set[int]) -> list[Pair]:
        pairs_of = self._graph.pairs_of
        found = {pair for member in members for other, pair in pairs_of[member].items() if other in others}
        return sorted(found, key=lambda pair: (pair.a, pair.b))

    def _pieces(self, members: set[int]) -> list[list[int]]:
        """Return the connected pieces of some members of one individual, each in order, the earliest first."""
        import networkx as nx

        neighbours = self._graph.connectivity.neighbours
        links: nx.Graph[int] = nx.Graph()
        links.add_nodes_from(members)
        links.add_edges_from((one, other) for one in members for other in neighbours(one) if other in members)
        return sorted(sorted(piece) for piece in nx.connected_components(links))
