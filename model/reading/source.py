"""What an item's view is rendered from: its record, and the names of the numbers in it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import Rows
from crowdtally.model.state.items import ItemRecords
from crowdtally.model.state.memory import Memory


class Source(NamedTuple):
    """``spell`` gives the texts of spellings and ``name`` those of annotators, with None for a negative number."""

    items: ItemRecords
    spell: Callable[[Rows], list[Any]]
    name: Callable[[Rows], list[Any]]
    ranks: Sequence[str]
    questions: Sequence[str]


def source_of(memory: Memory) -> Source:
    register, working = memory.register, memory.working
    return Source(
        memory.items, register.spellings.spell, register.annotator_names.spell, working.ranks, working.questions
    )


def rounded(values: Rows) -> list[float]:
    decimals: list[float] = (np.rint(values.astype(np.float64) * 1e6) / 1e6).tolist()
    return decimals
