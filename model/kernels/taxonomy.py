"""The taxonomy as kernels see it: who is below whom, and the sums up the tree."""

from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.layout import DEEPEST, NONE, ONE, Known, Row, Rows, State

_MODULUS = 2**31 - 1


@inlined
def mixed(fingerprint: int, value: int) -> int:
    return (fingerprint * 1_000_003 + value + 2) % _MODULUS


@inlined
def parent_of(known: Known, label: int) -> int:
    return int(known.taxa[label].up)


@inlined
def has_children(known: Known, label: int) -> bool:
    return bool(known.taxa[label].children > 0)


@inlined
def is_within(known: Known, label: int, taxon: int) -> bool:
    """Whether a label, which may be NONE, is a taxon or lies below it."""
    if label == NONE:
        return False
    return bool(label == taxon or known.taxa[taxon].start < known.taxa[label].start < known.taxa[taxon].end)


@inlined
def weight_within(known: Known, taxon: int) -> float:
    """The sum of its species' priors, each of which is 1 + its items."""
    return float(known.taxa[taxon].weight / ONE + known.taxa[taxon].leaves)


@inlined
def votes_within(known: Known, taxon: int) -> float:
    """The votes for its species, and one more for each."""
    return float(known.taxa[taxon].votes + known.taxa[taxon].leaves)


@inlined
def count_within(state: State, label: int, weight: int, members: int) -> None:
    """Add a change of a class to its label and all above it. A species that overtakes a favourite takes its place."""
    if state.options.leaves == 0 or label == NONE or state.known.taxa[label].leaves == 0:
        return
    taxa, run, taxon = state.known.taxa, state.run, label
    rising = weight > 0 and taxa[label].children == 0
    while taxon != NONE:
        row = taxa[taxon]
        row.weight += weight
        row.members += members
        if members != 0 and row.stale == 0:
            row.stale, run.stale_taxa = run.stale_taxa + 1, taxon + 1
        if rising and taxon != label:
            counts = state.counts.labels[taxon]
            rising = counts.favourite == label or taxa[label].weight > taxa[counts.favourite].weight
            if rising and counts.favourite != label:
                counts.favourite = label
                if counts.touched == 0:
                    counts.touched, run.touched_label_counts = run.touched_label_counts + 1, taxon + 1
        taxon = row.up


@inlined
def tally_within(state: State, label: int, sign: int) -> None:
    if state.options.leaves and state.known.taxa[label].leaves and not has_children(state.known, label):
        while label != NONE:
            state.known.taxa[label].votes += sign
            label = state.known.taxa[label].up


@inlined
def _is_ahead(taxa: Rows, labels: Rows, leaf: int, other: int) -> bool:
    if other == NONE or taxa[leaf].weight != taxa[other].weight:
        return bool(other == NONE or taxa[leaf].weight > taxa[other].weight)
    return bool(labels[leaf].rank < labels[other].rank)


@inlined
def _add_up(row: Row, below: Row) -> None:
    row.weight += below.weight
    row.votes += below.votes
    row.members += below.members
    row.leaves += below.leaves
    row.end += below.end


@entry
def measure_depths(taxa: Rows, nodes: Rows) -> None:
    """Aliases can close a cycle, or join two long lineages. A taxon that is then too deep becomes a root."""
    for turn in range(2):
        for node in nodes:
            depth, above = 0, taxa[node].up
            while above != NONE and depth < DEEPEST:
                depth, above = depth + 1, taxa[above].up
            taxa[node].depth = depth
            if depth == DEEPEST:
                taxa[node].up, taxa[node].depth = NONE, 0
            if turn and taxa[node].up != NONE:
                taxa[taxa[node].up].children += 1


@entry
def derive_taxa(taxa: Rows, labels: Rows, nodes: Rows, favourites: Rows, next_start: Rows) -> int:
    """``nodes`` are in order of depth, and each has its own sums. Return the number of leaves."""
    leaves, start = 0, 1
    for place in range(len(nodes) - 1, -1, -1):
        node, row = nodes[place], taxa[nodes[place]]
        if row.children == 0:
            row.leaves, favourites[node], leaves = 1, node, leaves + 1
        row.end += 1  # For now it counts the taxa.
        if row.up != NONE:
            _add_up(taxa[row.up], row)
            if _is_ahead(taxa, labels, favourites[node], favourites[row.up]):
                favourites[row.up] = favourites[node]
    for node in nodes:
        row, lineage = taxa[node], 0
        if row.up == NONE:
            row.start, start = start, start + row.end
        else:
            row.start, row.grand, row.branch = next_start[row.up], taxa[row.up].up, taxa[row.up].branch
            next_start[row.up], lineage = next_start[row.up] + row.end, taxa[row.up].lineage
        row.end, next_start[node] = row.start + row.end, row.start + 1
        row.lineage = mixed(mixed(lineage, node), 2 * row.level + (row.children > 0))
        if row.children == 0:
            favourites[node] = NONE
        elif row.branch == NONE and 2 * row.leaves <= leaves:
            row.branch = node
    return leaves
