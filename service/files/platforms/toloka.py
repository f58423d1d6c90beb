"""Toloka's assignments."""

from crowdtally.service.errors import InputError
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.notes import Notes, shown
from crowdtally.service.files.platforms.answers import choose
from crowdtally.service.files.records import Contents, Records
from crowdtally.service.files.table import Table

_COUNTED_STATUSES = ("", "APPROVED", "ACCEPTED", "SUBMITTED")


def recognises(table: Table) -> bool:
    return table.has("ASSIGNMENT:worker_id") and bool(table.group("OUTPUT:"))


def read(table: Table, layout: Layout, notes: Notes) -> Contents:
    outputs = table.group("OUTPUT:")
    field = choose("--label-column", layout.columns.get("label"), outputs, "OUTPUT:")
    items = _items(table, layout)
    names = [
        f"ASSIGNMENT:{name}" for name in ("worker_id", "assignment_id", "task_id", "status", "submitted", "started")
    ]
    votes, gold = [], {}
    for at, (place, cells) in enumerate(table.rows(*names, f"GOLDEN:{field}")):
        worker, assignment, task, status, submitted, started, golden = cells
        if golden:
            gold[items[at]] = (place, items[at], golden)
        if status.upper() not in _COUNTED_STATUSES:
            notes.skip(f"the assignment's status is {shown(status)}", place)
            continue
        # An assignment is a page of tasks, so its id alone is not a vote's.
        event = f"toloka:{assignment}:{task}" if assignment and task else ""
        votes.append((place, items[at], worker, outputs[field][at], submitted or started, event))
    contents = Contents(notes).add(Records.from_rows(Kind.VOTES, votes, "time", "id"))
    return contents.add(Records.from_rows(Kind.GOLD, list(gold.values())))


def _items(table: Table, layout: Layout) -> list[str]:
    inputs = table.group("INPUT:")
    if wanted := layout.columns.get("item"):
        return table.find(wanted) or inputs[choose("--item-column", wanted, inputs, "INPUT:")]
    if tasks := table.find("ASSIGNMENT:task_id"):
        return tasks
    if not inputs:
        raise InputError("it has neither ASSIGNMENT:task_id nor an INPUT: column to tell its items apart")
    columns = [inputs[name] for name in sorted(inputs)]
    return [" | ".join(cell.strip() for cell in row) if any(row) else "" for row in zip(*columns, strict=True)]
