"""Reading a model of format 1, which stored pages of rows and no statistics.

Every fact, class id, label and retirement stays as it was. Items keep their old scores until they are rescored.
"""

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import MERGED, NONE, PREDICTION, Rows
from crowdtally.model.kernels.recount import count_items, link_votes
from crowdtally.model.learning import weights
from crowdtally.model.running.driver import drive
from crowdtally.model.saving.records import Kinds, Saver, load_names
from crowdtally.model.schema.settings import Settings
from crowdtally.model.state import classes
from crowdtally.model.state.arrivals import Read, damaged
from crowdtally.model.state.memory import Memory, Working
from crowdtally.model.state.tables import Table

_PAGE_ROWS = {"items": 4, "votes": 32, "guesses": 16, "annotators": 64, "labels": 32, "classes": 8}
_SHOWN_WEIGHTS = 48


class _Format(msgspec.Struct):
    key: bytes
    fields: dict[str, list[tuple[str, str]]]


def _rows(kinds: Kinds, described: _Format, name: str, count: int) -> Rows:
    pages = (kinds[name][str(number)] for number in range(-(-count // _PAGE_ROWS[name])))
    rows = np.frombuffer(b"".join(pages), np.dtype(described.fields[name]))
    if len(rows) < count:
        raise damaged(name)
    return rows[:count]


def _copy(old: Rows, table: Table) -> None:
    """Copy the fields that both formats store."""
    table.reserve(len(old))
    for name in set(old.dtype.names) & set(table.layout.stored.names or ()):
        table.rows[name][: len(old)] = old[name]


def _copy_guesses(memory: Memory, votes: Rows, guesses: Rows) -> None:
    """A row of four labels becomes a list of entries."""
    guessing = np.flatnonzero((votes["guess"] != NONE) & (votes["item"] != NONE))
    guesses, items = guesses[votes["guess"][guessing]], memory.items
    given = guesses["labels"] != NONE
    ends, count = np.cumsum(given.sum(axis=1)), int(given.sum())
    items.reserve(0, count)
    entries, items.entry_pool["used"] = items.entries.rows[:count], count
    entries["label"], entries["probability"] = guesses["labels"][given], guesses["probabilities"][given]
    entries["counted"] = entries["label"]
    entries["next"] = np.arange(1, count + 1)
    entries["next"][ends - 1] = NONE
    items.votes.rows["role"][guessing] = PREDICTION
    items.votes.rows["guess"][guessing] = ends - given.sum(axis=1)


def _load_items(memory: Memory, kinds: Kinds, old: Rows, votes: Rows) -> None:
    items, ids = memory.items, load_names("item_names", kinds["item_names"])
    if len(ids) != len(old):
        raise damaged("item_names")
    kept = np.flatnonzero(old["deleted"] == 0)
    items.slots.reserve(len(old))
    items.slots.rows["place"][: len(old)] = NONE
    items.slots.rows["place"][kept] = items.ids.number([ids[number] or "" for number in kept.tolist()])
    slots = items.slots.rows["place"][: len(old)]
    _copy(old[kept], items.table)
    items.rows["number"][: len(kept)] = kept
    for number, details in kinds["details"].items():
        slot = int(slots[int(number)])
        items.details[slot], items.rows["detailed"][slot] = details, 1
        items.changed_details.add(slot)

    owners = np.append(slots, NONE)[votes["item"]].astype(np.int64)
    items.arrivals.reserve(len(votes) + 1)
    memory.schedule["items"], memory.schedule["arrivals"], items.vote_pool["used"] = len(old), len(votes), len(votes)
    drive(memory, lambda state, start: link_votes(state, owners, start))
    rows = items.votes.rows[: len(votes)]
    shown = np.flatnonzero((owners != NONE) & (rows["place"] < _SHOWN_WEIGHTS))
    rows["weight"][shown] = old["weights"][votes["item"][shown], rows["place"][shown]]
    arrivals = items.arrivals.entries.rows["item"][: len(votes)]
    arrivals[:] = np.maximum(votes["item"], 0)
    drive(memory, count_items)


def _describe_classes(memory: Memory) -> None:
    rows = classes.class_rows(memory)
    rows["origin"], rows["pattern"] = rows["label"], (rows["label"] == NONE) | (rows["born"] != 0)
    rows["confirmed"] = (rows["pattern"] != 0) & (rows["label"] != NONE)
    classes.link_classes(memory)
    first = memory.register.labels.rows["first_class"][rows["label"]]
    rows["extra"] = (rows["pattern"] == 0) & (rows["status"] != MERGED) & (first != np.arange(len(rows)))


def load(kinds: Kinds, read: Read) -> tuple[Memory, Saver]:
    """The saver's first records delete these, and hold the whole project in the present format."""
    outdated = [f"{kind}/{rest}" if rest else kind for kind, records in kinds.items() for rest in records]
    try:
        described = msgspec.json.decode(kinds["format"][""], type=_Format)
        memory = Memory(described.key, read)
        memory.settings = msgspec.json.decode(kinds["settings"][""], type=Settings)
        memory.working = msgspec.json.decode(kinds["working"][""], type=Working)
        _load_parts(memory, kinds, described)
    except (KeyError, IndexError, msgspec.DecodeError) as error:
        raise damaged(repr(error)) from None
    weights.nominate_patterns(memory)
    return memory, Saver(memory, outdated=outdated)


def _load_parts(memory: Memory, kinds: Kinds, described: _Format) -> None:
    register, totals = memory.register, np.frombuffer(kinds["totals"][""], np.dtype(described.fields["totals"]))
    for kind, names in (("annotator_names", register.annotator_names), ("spellings", register.spellings)):
        names.load(load_names(kind, kinds[kind]))
        names.saved = 0
    register.forgotten = {digest: int(value) for digest, value in kinds["forgotten"].items()}
    register.changed_forgotten = set(register.forgotten)
    for name in ("clock", "upkeep_at", "revisit_at", "revisit_cursor", "faded"):
        memory.schedule[name] = totals[name][0]
    memory.schedule["classes"] = totals["class_rows"][0]
    memory.reserve_names()
    memory.reserve_classes(0)
    _copy(totals, register.questions)
    _copy(_rows(kinds, described, "annotators", len(register.annotator_names.texts)), register.annotators)
    _copy(_rows(kinds, described, "labels", len(register.spellings.texts)), register.labels)
    _copy(_rows(kinds, described, "classes", totals["class_rows"][0]), register.classes)
    _describe_classes(memory)
    register.changed_aliases.update(np.flatnonzero(register.labels.rows["alias"] != NONE).tolist())

    votes = _rows(kinds, described, "votes", totals["vote_rows"][0])
    # Kernels check no bounds, so a lost last page of names must not get as far as them.
    if len(votes) and (
        votes["annotator"].max() >= len(register.annotator_names.texts)
        or votes["last"].max() >= len(register.spellings.texts)
    ):
        raise damaged("names")
    _copy(votes, memory.items.votes)
    _copy_guesses(memory, votes, _rows(kinds, described, "guesses", totals["guess_rows"][0]))
    _load_items(memory, kinds, _rows(kinds, described, "items", totals["item_rows"][0]), votes)
