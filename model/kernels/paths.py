"""An item's place in the taxonomy: the lineage of its label with each taxon's probability, and the deepest sure one."""

from crowdtally.model.kernels.compiler import inlined, kernel
from crowdtally.model.kernels.layout import NONE, Known, Row, State
from crowdtally.model.kernels.pools import free_entries, take_row
from crowdtally.model.kernels.taxonomy import is_within, weight_within


@inlined
def _probability(known: Known, work: Row, taxon: int) -> float:
    """That of the hypotheses in it, and its part of the smallest one that it lies in."""
    inside, held, holder, depth = 0.0, 0.0, work.hypotheses[work.count - 1], -1
    for place in range(work.count - 1):
        each = work.hypotheses[place]
        if is_within(known, each.label, taxon):
            inside, held = inside + each.posterior, held + each.prior
        elif place >= work.candidates and known.taxa[each.label].depth > depth and is_within(known, taxon, each.label):
            holder, depth = each, known.taxa[each.label].depth
    unheld = weight_within(known, taxon) - held if known.taxa[taxon].children else 0.0
    return min(inside + holder.posterior * min(max(unheld / holder.prior, 0.0), 1.0), 1.0)


@inlined
def _find_taxon(state: State, item: Row, label: int) -> None:
    """Take the first sure taxon from a label upward, if it is deeper than the one found so far."""
    taxa, least = state.known.taxa, state.options.taxon_confidence
    while label != NONE and taxa[label].leaves and not is_within(state.known, item.taxon, label):
        probability = _probability(state.known, state.work, label)
        if probability >= least - 1e-9:
            item.taxon, item.taxon_confidence, item.taxon_level = label, probability, taxa[label].level
        label = int(taxa[label].up)


@kernel
def keep_path(state: State, item: Row) -> None:
    """It follows the choice of its label. The entries run from the root down."""
    items, work, taxa = state.items, state.work, state.known.taxa
    free_entries(items, item.first_entry)
    item.first_entry, item.taxon, item.taxon_confidence, item.taxon_level = NONE, NONE, 0, 0
    if not work.in_tree:
        return
    label = item.label if item.label != NONE and taxa[item.label].leaves else NONE
    while label != NONE:
        index = take_row(items.entries, items.entry_pool)
        entry = items.entries[index]
        entry.label, entry.level, entry.probability = label, taxa[label].level, _probability(state.known, work, label)
        entry.next, item.first_entry = item.first_entry, index
        if item.taxon == NONE and entry.probability >= state.options.taxon_confidence - 1e-7:
            item.taxon, item.taxon_confidence, item.taxon_level = label, entry.probability, entry.level
        label = int(taxa[label].up)
    # Where a taxon's probability is spread over many species, the likeliest species may lie outside it.
    for place in range(work.candidates, work.count - 1 if item.confidence < 1 - state.options.taxon_confidence else 0):
        _find_taxon(state, item, work.hypotheses[place].label)
