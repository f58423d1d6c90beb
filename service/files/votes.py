"""The votes and the gold of one aggregation, from one file or two."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crowdtally.service.errors import InputError
from crowdtally.service.files.containers.source import STANDARD_INPUT
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.notes import Notes, counted, listed
from crowdtally.service.files.reading import read_records
from crowdtally.service.files.records import Contents, Records, item_of
from crowdtally.service.files.times import read_times


@dataclass
class Gold:
    after: int  # the number of votes that come before it
    items: list[str]
    labels: list[str]


@dataclass
class Votes:
    items: list[str]
    annotators: list[str]
    labels: list[str]
    times: list[int | None] | None
    gold: list[Gold]
    notes: list[Notes]  # the votes' file first

    def standing(self) -> "Votes":
        """Each annotator's latest vote on each item, and each label spelled as it first was."""
        latest: dict[tuple[str, str], int] = {}
        times = self.times
        for at, pair in enumerate(zip(self.items, self.annotators, strict=True)):
            before = latest.setdefault(pair, at)
            if times is None or (now := times[at]) is None or (then := times[before]) is None or now >= then:
                latest[pair] = at
        spelling = self.spelling()
        return Votes(
            [item for item, _ in latest],
            [annotator for _, annotator in latest],
            [spelling[self.labels[at]] for at in latest.values()],
            None,
            [Gold(0, gold.items, [spelling[label] for label in gold.labels]) for gold in self.gold],
            self.notes,
        )

    def spelling(self, preferred: Iterable[str] = ()) -> dict[str, str]:
        """For each label, the first spelling that the model takes for the same label."""
        from crowdtally.model.state.vocabulary import fold

        first: dict[str, str] = {}
        typed = dict.fromkeys([*preferred, *(label for gold in self.gold for label in gold.labels), *self.labels])
        return {label: first.setdefault(fold(label), label) for label in typed}

    def messages(self) -> list[str]:
        return [message for notes in self.notes for message in notes.messages()]


def read_votes(path: Path, gold_path: Path | None, layout: Layout) -> Votes:
    if str(path) == str(gold_path) == STANDARD_INPUT:
        raise InputError("the votes and the gold cannot both come from standard input")
    contents = read_records(path, layout, Kind.VOTES, Kind.GOLD)
    records = contents.records[Kind.VOTES]
    votes = Votes(records["item"], records["annotator"], records["label"], None, [], [contents.notes])
    # A time only says which of an annotator's votes on an item is the later, so without a repeat none is read.
    if "time" in records.fields and len(set(zip(votes.items, votes.annotators, strict=True))) < len(records):
        votes.times = read_times(records, layout.date_order, contents.notes)
    if gold_path is not None:
        given = _read_gold(gold_path, layout)
        votes.gold.append(_matched(given.records[Kind.GOLD], votes, contents.question, given.notes))
        votes.notes.append(given.notes)
    if own := contents.records.get(Kind.GOLD):
        for place, item, label in zip(own.places, own["item"], own["label"], strict=True):
            after = bisect_left(records.places, place) if contents.interleaved else 0
            if not votes.gold or votes.gold[-1].after != after:
                votes.gold.append(Gold(after, [], []))
            votes.gold[-1].items.append(item)
            votes.gold[-1].labels.append(label)
    return votes


def _read_gold(path: Path, layout: Layout) -> Contents:
    """The options describe the votes' file. Gold is tried with them only where it doesn't read by itself."""
    try:
        return read_records(path, Layout(project=layout.project), Kind.GOLD)
    except InputError as error:
        problem = error
    for roles in (("item", "label"), ("item",), ("label",), ()) if str(path) != STANDARD_INPUT else ():
        names = {role: name for role in roles if (name := layout.columns.get(role)) and not name.isdecimal()}
        like_votes = Layout(columns=names, header=layout.header, encoding=layout.encoding, delimiter=layout.delimiter)
        with suppress(InputError):
            return read_records(path, like_votes, Kind.GOLD)
    raise problem


def _matched(gold: Records, votes: Votes, question: str | None, notes: Notes) -> Gold:
    """Gold for the votes' items, with a warning where it seems to be about other items or other labels."""
    voted, items = set(votes.items), gold["item"]
    if question:
        items = [item if item.endswith(f":{question}") else item_of(item, question) for item in items]
    if strangers := list(dict.fromkeys(item for item in items if item not in voted)):
        notes.warn(
            f"no votes for {counted(len(strangers), 'gold item')}, such as {listed(strangers[:3])};"
            f" the votes' items are like {listed(votes.items[:1])}"
        )
    labels = {label.casefold() for label in set(votes.labels)}
    if labels.isdisjoint(label.casefold() for label in gold["label"]):
        notes.warn(f"no gold label, such as {listed(gold['label'][:1])}, is among the votes' labels")
    return Gold(0, items, gold["label"])
