"""Label Studio's JSON export."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crowdtally.service.files.columns import no_such
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.notes import Notes, counted, shown
from crowdtally.service.files.platforms.answers import choose, fields_of, members, one_label
from crowdtally.service.files.records import Contents, Records, item_of
from crowdtally.service.files.table import cell_text


def recognises(values: Sequence[Any]) -> bool:
    return any("result" in annotation for task in members(values) for annotation in _annotations(task))


def read(tasks: Sequence[Any], places: Sequence[int], layout: Layout, notes: Notes) -> Contents:
    """Only `result` counts: `history` repeats it, and drafts and predictions are not votes."""
    field = layout.columns.get("item")
    if field is not None and field != "id":
        names = dict.fromkeys(name for task in members(tasks) for name in fields_of(task.get("data")))
        field = choose("--item-column", field, names, "data.")
    votes, gold, questions = [], [], set()
    for place, task in zip(places, map(fields_of, tasks), strict=True):
        subject = cell_text(task.get("id") if field in (None, "id") else fields_of(task.get("data")).get(field or ""))
        if not _annotations(task):
            notes.skip("a task without annotations", place)
        for annotation in _annotations(task):
            time = cell_text(annotation.get("updated_at") or annotation.get("created_at"))
            for question, label in _answers(annotation, place, notes):
                questions.add(question)
                if layout.question not in (None, question):
                    notes.skip("an answer to another question", place)
                    continue
                item = item_of(subject.strip(), question)
                votes.append((place, item, _annotator(annotation), label, time))
                if annotation.get("ground_truth") is True:
                    gold.append((place, item, label))
    if layout.question is not None and layout.question not in questions:
        raise no_such("--question", layout.question, sorted(questions))
    if predictions := sum(len(members(task.get("predictions"))) for task in members(tasks)):
        notes.warn(f"left out {counted(predictions, 'prediction')}: only people's annotations are votes")
    contents = Contents(notes, question=layout.question or (questions.pop() if len(questions) == 1 else None))
    # An edited annotation keeps its id, so the events' ids come from what was said, and when.
    return contents.add(Records.from_rows(Kind.VOTES, votes, "time")).add(Records.from_rows(Kind.GOLD, gold))


def _annotations(task: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return members(task.get("annotations") or task.get("completions"))


def _annotator(annotation: Mapping[str, Any]) -> str:
    person = annotation.get("completed_by")
    return cell_text(person.get("id", person.get("email")) if isinstance(person, dict) else person)


def _answers(annotation: Mapping[str, Any], place: int, notes: Notes) -> Iterator[tuple[str, str]]:
    results = members(annotation.get("result"))
    if annotation.get("was_cancelled") is True or not results:
        notes.skip("the annotator skipped the task", place)
        return
    for result in results:
        value = fields_of(result.get("value"))
        answer = next((value[kind] for kind in ("choices", "taxonomy", "rating") if kind in value), None)
        if answer is None or not value.keys().isdisjoint(("x", "start", "points")):
            notes.skip(f"a result of type {shown(cell_text(result.get('type')))} is no label of the whole task", place)
            continue
        picks = answer if isinstance(answer, list) else [answer]
        paths = (" > ".join(map(cell_text, pick)) if isinstance(pick, list) else cell_text(pick) for pick in picks)
        yield cell_text(result.get("from_name")), one_label(paths)
