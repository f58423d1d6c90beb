"""An event's answer as the model takes it: the id that its question gives it, and its text."""

import msgspec

from crowdtally.model.schema.answers import address_of, answer_id, number_text, set_text
from crowdtally.model.schema.settings import Settings
from crowdtally.service import limits
from crowdtally.service.events.fields import optional_text, text
from crowdtally.service.votes.events import Gold, Prediction, Vote, Withdraw

Answer = Vote | Withdraw | Gold | Prediction
_FIELDS = {"one": "label", "many": "labels", "number": "value"}


def _short(given: str, field: str) -> str:
    if len(given) > limits.ID_LENGTH:
        raise ValueError(f"`{field}` is longer than {limits.ID_LENGTH} characters")
    return given


def id_of(event: Answer, settings: Settings) -> str:
    """A question that is not declared is ignored, as the first release ignored it."""
    key = str(event.question) if type(event.question) in (str, int) else None
    if key not in settings.questions:
        return event.item
    about = optional_text(event.about, "about") if settings.questions[key].follows else None
    return _short(answer_id(settings.questions, event.item, key, about), "item`, with `question` and `about")


def text_of(event: Vote | Gold, item: str, settings: Settings) -> str | None:
    """`item` is the answer's id. A `label` will do for any type, since it can hold a set or a number as text."""
    key = address_of(item, settings.questions).question
    kind = settings.questions[key].type if key else settings.question_type
    if kind == "many" and event.labels is not None:
        if type(event.labels) is not list:
            raise ValueError("`labels` must be a list")
        return set_text(_short(text(label, "labels"), "labels") for label in event.labels)
    if kind == "number" and event.value is not None:
        if type(event.value) not in (int, float, str):
            raise ValueError("`value` must be a number, or a bin such as 6-10 or 51+")
        return number_text(event.value) if type(event.value) is float else str(event.value)
    if event.label is msgspec.UNSET or (event.label is None and type(event) is Vote):
        given = "labels" if event.labels is not None else "value"
        if key or (event.question is None and kind != "one"):
            name = f"the question {key!r}" if key else "the project's question"
            raise ValueError(f"{name} is of the type {kind}, so it takes `{_FIELDS[kind]}`, and not `{given}`")
        setting = "question_type" if event.question is None else "questions"
        raise ValueError(f"`label` is missing; `{given}` needs a question of its type in the setting `{setting}`")
    return event.label
