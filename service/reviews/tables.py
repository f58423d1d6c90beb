"""A project's identification as tables, read from the store: individuals, the catalogue, captures and reviews."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import Literal, NamedTuple

import msgspec

from crowdtally.graph.schema.views import AnnotationView
from crowdtally.service.reviews import half
from crowdtally.service.reviews.facts import read_graph, time_text
from crowdtally.service.store.interface import START, Store

Occasion = Literal["day", "week", "month", "year"]

_OCCASIONS: dict[Occasion, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: day.isoformat()[:7],
    "year": lambda day: day.isoformat()[:4],
}
_DESCRIBED = ("image", "viewpoint", "species", "encounter", "seen_at", "place", "latitude", "longitude")
_ROWS_A_READ = 2000
_read_annotation = msgspec.json.Decoder(AnnotationView).decode


class Table(NamedTuple):
    columns: dict[str, type]
    rows: Iterable[Sequence[object]]


class Captures(NamedTuple):
    """For each individual that has a date, its name and the occasions on which it was seen."""

    occasions: list[str]
    individuals: list[tuple[str, str | None, set[str]]]
    undated: int
    """The annotations that were left out, since they have no `seen_at`."""

    def table(self) -> Table:
        columns: dict[str, type] = {"individual": str, "individual_name": str}
        columns |= dict.fromkeys(self.occasions, int)
        rows = ((each, name, *(int(one in seen) for one in self.occasions)) for each, name, seen in self.individuals)
        return Table(columns, rows)

    def for_mark(self) -> Iterator[str]:
        """Yield the lines of an input file for the program MARK, with one group."""
        yield f"/* {len(self.occasions)} occasions: {' '.join(self.occasions)} */\n"
        if self.undated:
            yield f"/* Annotations without a date, which are left out: {self.undated} */\n"
        for individual, name, seen in self.individuals:
            label = re.sub(r"[*/;\s\x00-\x1f]+", " ", f"{individual} {name or ''}").strip()
            yield f"/* {label} */ {''.join(str(int(one in seen)) for one in self.occasions)} 1;\n"


class _Names(msgspec.Struct):
    name: str | None
    other_names: list[str] = []


def read_names(store: Store, project: str, individuals: Iterable[str]) -> dict[str, str]:
    return {each: names.name for each, names in _all_names(store, project, individuals).items() if names.name}


def individuals_table(store: Store, project: str) -> Table:
    """The columns of `identify`. A project without names keeps to the first two."""
    if not store.size(project, half.NAMED):
        rows = ((each.annotation, each.individual) for page in _annotations(store, project) for each in page)
        return Table({"annotation": str, "individual": str}, rows)
    columns, whole = catalogue_table(store, project)
    return Table(dict(list(columns.items())[:3]), (row[:3] for row in whole))


def catalogue_table(store: Store, project: str) -> Table:
    """Every annotation by id, with its individual's present name, in the columns that `import` reads."""

    def rows() -> Iterator[Sequence[object]]:
        for page in _annotations(store, project):
            names = _all_names(store, project, {each.individual for each in page})
            for each in page:
                own = names.get(each.individual, _Names(None))
                described = (getattr(each, field) for field in _DESCRIBED)
                yield each.annotation, each.individual, own.name, "; ".join(own.other_names) or None, *described

    columns: dict[str, type] = dict.fromkeys(
        ("annotation", "individual", "individual_name", "other_names", *_DESCRIBED), str
    )
    return Table(columns | {"latitude": float, "longitude": float}, rows())


def read_captures(store: Store, project: str, occasion: Occasion = "day") -> Captures:
    """An occasion is a day, ISO week, month or year in which anything was seen, by the date as it was given."""
    seen: dict[str, set[str]] = {}
    undated = 0
    for page in _annotations(store, project):
        for each in page:
            if each.seen_at is None:
                undated += 1
            else:
                seen.setdefault(each.individual, set()).add(_OCCASIONS[occasion](date.fromisoformat(each.seen_at[:10])))
    names, in_order = read_names(store, project, seen), sorted(seen, key=lambda individual: int(individual[1:]))
    occasions = sorted(set().union(*seen.values()))
    return Captures(occasions, [(each, names.get(each), seen[each]) for each in in_order], undated)


def reviews_table(store: Store, project: str) -> Table:
    """Every review, pair by pair in order of arrival. A pair's `replaced` reviews come first."""
    contents = read_graph(store, project)
    ids = {annotation.number: annotation.id for annotation in contents.annotations}
    reviews = [
        (ids[pair.a], ids[pair.b], review, replaced)
        for pair in contents.pairs
        for replaced, group in ((True, pair.replaced), (False, pair.reviews))
        for review in group
    ]
    reviews += [(each.a, each.b, each.review, False) for _, group in sorted(contents.waiting.items()) for each in group]
    columns: dict[str, type] = dict.fromkeys(("a", "b", "reviewer", "decision", "confidence", "time"), str)
    rows = (
        (a, b, one.reviewer, one.decision, one.confidence, time_text(one.time), one.photobomb, one.authoritative, old)
        for a, b, one, old in reviews
    )
    return Table(columns | dict.fromkeys(("photobomb", "authoritative", "replaced"), bool), rows)


def _all_names(store: Store, project: str, individuals: Iterable[str]) -> dict[str, _Names]:
    keys, found = list(individuals), {}
    for start in range(0, len(keys), _ROWS_A_READ):
        some = keys[start : start + _ROWS_A_READ]
        rows = zip(some, store.get(project, half.INDIVIDUALS, some), strict=True)
        found.update({key: msgspec.json.decode(row, type=_Names) for key, row in rows if row})
    return found


def _annotations(store: Store, project: str) -> Iterator[list[AnnotationView]]:
    start = START
    while entries := store.page(project, half.ANNOTATIONS_BY_ID, start, _ROWS_A_READ + 1):
        rows = store.get(project, half.ANNOTATIONS, [entry.key for entry in entries[:_ROWS_A_READ]])
        yield [_read_annotation(row) for row in rows if row]
        if len(entries) <= _ROWS_A_READ:
            return
        start = entries[-1]
