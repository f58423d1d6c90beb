"""Amazon Mechanical Turk's batch results."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from crowdtally.service.files.containers.documents import json_cell
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.limits import check_shape
from crowdtally.service.files.notes import Notes
from crowdtally.service.files.platforms.answers import choose, members, one_label
from crowdtally.service.files.records import Contents, Records, item_of
from crowdtally.service.files.table import Table, cell_text

_NUMBERED = re.compile(r"(.*?)[-_.]?([0-9]+)(\..+)?")
_Columns = Mapping[str, list[str]]


def recognises(table: Table) -> bool:
    return table.has("WorkerId") and bool(table.group("Answer."))


def read(table: Table, layout: Layout, notes: Notes) -> Contents:
    questions = _questions(_answers(table), layout)
    subjects = {number: _subjects(table, number, layout) for number in questions}
    rows = []
    columns = table.rows("WorkerId", "AssignmentId", "AssignmentStatus", "SubmitTime")
    for at, (place, (worker, assignment, status, time)) in enumerate(columns):
        if status.casefold() == "rejected":
            notes.skip("the assignment was rejected", place)
            continue
        for number, labels in questions.items():
            event = assignment and item_of(f"mturk:{assignment}", number)
            # MTurk writes {} for a field that was left empty.
            rows.append((place, subjects[number][at], worker, labels[at].removeprefix("{}"), time, event))
    return Contents(notes).add(Records.from_rows(Kind.VOTES, rows, "time", "id"))


def _answers(table: Table) -> _Columns:
    """The Answer columns, with those that crowd-form packs into the JSON of `taskAnswers`."""
    answers = table.group("Answer.")
    packed = [
        dict(field for form in members(json_cell(cell)) for field in _fields(form))
        for cell in answers.pop("taskAnswers", [])
    ]
    names = dict.fromkeys(name for form in packed for name in form)
    check_shape(len(packed), len(names))
    return answers | {name: [form.get(name, "") for form in packed] for name in names}


def _fields(form: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in form.items():
        if not isinstance(value, dict):
            yield name, cell_text(value)
        elif all(isinstance(ticked, bool) for ticked in value.values()):
            yield name, one_label(option for option, ticked in value.items() if ticked)
        else:
            yield from ((f"{name}.{part}", cell_text(inner)) for part, inner in value.items())


def _questions(answers: _Columns, layout: Layout) -> _Columns:
    """The chosen answer's column under "", or its numbered columns by number where a HIT bundles items."""
    families = _families(answers)
    wanted = layout.columns.get("label")
    names = [*families, *(name for name in answers if wanted and name not in families)]
    chosen = choose("--label-column", wanted, names, "Answer.")
    return families.get(chosen) or {"": answers[chosen]}


def _families(columns: _Columns) -> dict[str, dict[str, list[str]]]:
    numbered: dict[str, dict[str, str]] = {}
    for name in columns:
        if parts := _NUMBERED.fullmatch(name[:200]):
            numbered.setdefault(parts[1] + (parts[3] or ""), {})[parts[2]] = name
    bundles = {stem: names for stem, names in numbered.items() if len(names) > 1 and stem not in columns}
    bundled = {name for names in bundles.values() for name in names.values()}
    families = {name: {"": cells} for name, cells in columns.items() if name not in bundled}
    return families | {
        stem: {number: columns[name] for number, name in names.items()} for stem, names in bundles.items()
    }


def _subjects(table: Table, number: str, layout: Layout) -> list[str]:
    families = _families(table.group("Input."))
    wanted = layout.columns.get("item")
    if hits := table.find("HITId"):
        if wanted is None:
            return [item_of(hit.strip(), number) for hit in hits]
        families["HITId"] = {"": hits}
    family = families[choose("--item-column", wanted, families, "Input.")]
    if number in family:
        return family[number]
    return [item_of(cell.strip(), number) for cell in family[choose("--item-column", None, family, "numbered Input.")]]
