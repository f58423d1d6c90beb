"""Zooniverse's classifications: the CSV export, and both shapes of the live stream.

They give a vote the same event id, so a backfill may overlap the stream.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crowdtally.service.errors import InputError
from crowdtally.service.files.columns import no_such
from crowdtally.service.files.containers.documents import json_cell
from crowdtally.service.files.events import record_events
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.notes import Notes, listed
from crowdtally.service.files.platforms.answers import fields_of, members, one_label
from crowdtally.service.files.records import MISSING, Contents, Records, item_of, whole_number
from crowdtally.service.files.table import Table, cell_text

Answers = Mapping[str, Sequence[str]]

_INDEXES = "its answers are indexes, where the CSV export has their text; to mix the two, name the texts with --answers"


@dataclass(frozen=True)
class _Classification:
    place: int
    id: str
    annotator: str
    subject: str
    workflow: str
    time: str
    annotations: Any
    gold: bool


def stream_events(payload: object, *, answers: Answers | None = None) -> list[dict[str, Any]]:
    """The vote events in a decoded message of either stream, or in an array of them.

    The stream gives a question's answer as an index. It becomes the text at that index in `answers[task]`, or
    without one its decimal text. Answers that are no label, such as drawings, give no event.
    Raises ValueError for what is not such a message.
    """
    messages = payload if isinstance(payload, list) else [payload]
    if not recognises_stream(messages):
        raise ValueError("expected a Zooniverse classification: {payload: [{type, data}]}, or one with `annotations`")
    try:
        layout, notes = Layout(answers=answers or {}), Notes("the message", "record")
        found = (replace(each, gold=False) for each in _streamed(messages, range(1, len(messages) + 1), notes))
        votes = _contents(found, layout, notes).records.get(Kind.VOTES)
        return list(record_events(votes, None, notes)) if votes else []
    except InputError as error:
        raise ValueError(str(error)) from None


def recognises_stream(values: Sequence[Any]) -> bool:
    return any(
        isinstance(value.get("payload"), list)
        or {"annotations", "links"} <= fields_of(value.get("data")).keys()
        or {"annotations", "subject_id"} <= value.keys()
        for value in members(values[:100])
    )


def read_stream(values: Sequence[Any], places: Sequence[int], layout: Layout, notes: Notes) -> Contents:
    return _contents(_one_workflow(list(_streamed(values, places, notes)), layout, notes), layout, notes)


def recognises(table: Table) -> bool:
    return table.has("classification_id", "annotations")


def read(table: Table, layout: Layout, notes: Notes) -> Contents:
    if not table.has("user_id") and not table.has("user_name"):
        raise InputError("it is a Zooniverse export, but has neither user_id nor user_name")
    if not table.has("subject_ids") and not table.has("subject_data"):
        raise InputError("it is a Zooniverse export, but has neither subject_ids nor subject_data")
    names = (
        "classification_id user_id user_name subject_ids subject_data workflow_id created_at annotations gold_standard"
    )
    found = [
        _Classification(
            place,
            whole_number(number),
            name if user in MISSING else whole_number(user),
            _subject(subjects.replace(",", ";").split(";") if subjects else fields_of(json_cell(about))),
            whole_number(workflow),
            time,
            json_cell(annotations),
            gold.casefold() == "true",
        )
        for place, (number, user, name, subjects, about, workflow, time, annotations, gold) in table.rows(
            *names.split()
        )
    ]
    found = _one_workflow(found, layout, notes)
    kept = {each.place for each in found}
    if len(versions := {cell for place, (cell,) in table.rows("workflow_version") if place in kept}) > 1:
        notes.warn(
            f"it mixes the workflow versions {listed(sorted(versions), 5)}; check that their tasks mean the same"
        )
    # The export has the answers' texts already, so its numbers are no indexes.
    return _contents(found, replace(layout, answers={}), notes, indexed=False)


def _streamed(values: Sequence[Any], places: Sequence[int], notes: Notes) -> Iterator[_Classification]:
    for place, value in zip(places, map(fields_of, values), strict=True):
        for message in members(value["payload"]) if "payload" in value else [value]:
            if message.get("type", "classification") != "classification":
                notes.skip("not a classification", place)
                continue
            data = fields_of(message.get("data")) or message
            links = fields_of(data.get("links"))
            subjects = links.get("subjects", data.get("subject_id"))
            number = cell_text(data.get("id"))
            yield _Classification(
                place,
                number,
                # The stream doesn't tell logged-out volunteers apart, so each classification stands alone.
                cell_text(links.get("user", data.get("user_id"))) or (number and f"not-logged-in-{number}"),
                _subject(subjects if isinstance(subjects, list) else [subjects]),
                cell_text(links.get("workflow", data.get("workflow_id"))),
                cell_text(data.get("created_at")),
                data.get("annotations"),
                data.get("gold_standard") is True,
            )


def _subject(ids: Iterable[Any]) -> str:
    return ";".join(sorted(whole_number(cell_text(each).strip()) for each in ids))


def _one_workflow(found: list[_Classification], layout: Layout, notes: Notes) -> list[_Classification]:
    """A task's key means another question in another workflow, so workflows don't mix."""
    workflows = sorted({each.workflow for each in found} - {""})
    if layout.workflow is None:
        if len(workflows) > 1:
            raise InputError(f"it holds the workflows {listed(workflows)}; choose one with --workflow")
        return found
    if layout.workflow not in workflows:
        raise no_such("--workflow", layout.workflow, workflows)
    for each in found:
        if each.workflow != layout.workflow:
            notes.skip("of another workflow", each.place)
    return [each for each in found if each.workflow == layout.workflow]


def _contents(found: Iterable[_Classification], layout: Layout, notes: Notes, *, indexed: bool = True) -> Contents:
    votes, gold, questions = [], [], set()
    for each in found:
        tasks: dict[str, list[Any]] = {}
        for task, value in _tasks(each.annotations):
            tasks.setdefault(task, []).extend(value if isinstance(value, list) else [value])
        if not tasks:
            notes.skip("its annotations are empty or not valid JSON", each.place)
        for task, values in tasks.items():
            if layout.question not in (None, task):
                questions.add(task)
                notes.skip("an answer to another question", each.place)
                continue
            if any(isinstance(value, dict) and _pick(value) is None for value in values):
                notes.skip("a drawing or another answer that is not a label", each.place)
                continue
            questions.add(task)
            if indexed and task not in layout.answers and any(type(value) is int for value in values):
                notes.warn(_INDEXES)
            label = one_label(_answer_text(value, task, layout.answers) for value in values)
            item = item_of(each.subject, task)
            votes.append(
                (each.place, item, each.annotator, label, each.time, item_of(each.id and f"zooniverse:{each.id}", task))
            )
            if each.gold:
                gold.append((each.place, item, label))
    if layout.question is not None and layout.question not in questions:
        raise no_such("--question", layout.question, sorted(questions))
    contents = Contents(notes, question=layout.question or (questions.pop() if len(questions) == 1 else None))
    return contents.add(Records.from_rows(Kind.VOTES, votes, "time", "id")).add(Records.from_rows(Kind.GOLD, gold))


def _tasks(annotations: Any) -> Iterator[tuple[str, Any]]:
    """Each task's key and value, from a list of annotations or Caesar's map of lists; a combo task is opened."""
    groups = annotations.values() if isinstance(annotations, dict) else [annotations]
    for annotation in (annotation for group in groups for annotation in members(group)):
        value = annotation.get("value")
        parts = [part for part in members(value) if "task" in part]
        for part in parts or [annotation]:
            yield cell_text(part.get("task")), part.get("value")


def _pick(value: Mapping[str, Any]) -> Any:
    """What was picked in a survey or a dropdown."""
    if "choice" in value:
        return value["choice"]
    return value.get("label", value.get("value")) or "" if "option" in value or "select_label" in value else None


def _answer_text(value: Any, task: str, answers: Answers) -> str:
    if type(value) is int and task in answers:
        if not 0 <= value < len(answers[task]):
            raise InputError(f"the task {task} has the answer {value}, but only {len(answers[task])} answers are named")
        return answers[task][value]
    return cell_text(_pick(value) if isinstance(value, dict) else value)
