"""A project's novelty alerts, and what became of each."""

from typing import Any, Literal

import msgspec

from crowdtally.model.schema.events import NovelClass
from crowdtally.service.store.interface import Writes
from crowdtally.service.votes.half import ALERTS, ALERTS_IN_ORDER, VOTES

RECORD_PREFIX = "alert:"
Status = Literal["open", "confirmed", "named", "merged", "dismissed", "closed"]
"""`closed`: the evidence closed or merged the class before anyone answered."""


class Alerts:
    def __init__(self, records: dict[str, bytes]) -> None:
        self._alerts: dict[int, dict[str, Any]] = {int(key): msgspec.json.decode(row) for key, row in records.items()}
        self._changed: set[int] = set()
        self.open = sum(alert["status"] == "open" for alert in self._alerts.values())

    def add(self, event: NovelClass) -> None:
        if event.class_id not in self._alerts:
            self._alerts[event.class_id] = {
                "id": f"class-{event.class_id}",
                **msgspec.to_builtins(event),
                "status": "open",
            }
            self._changed.add(event.class_id)
            self.open += 1

    def answer(self, class_id: int, status: Status, **details: object) -> None:
        alert = self._alerts.get(class_id)
        if alert is not None:
            self.open += (status == "open") - (alert["status"] == "open")
            alert.update(details, status=status)
            self._changed.add(class_id)

    def follow_class(self, class_id: int, *, is_open: bool) -> None:
        """An unanswered alert is open just while its class is, so that it does not matter when this is called."""
        if class_id in self._alerts and self._alerts[class_id]["status"] == ("closed" if is_open else "open"):
            self.answer(class_id, "open" if is_open else "closed")

    def write(self, writes: Writes) -> None:
        for class_id in self._changed:
            alert = self._alerts[class_id]
            view = msgspec.json.encode(alert)
            writes.tables[VOTES.state][f"{RECORD_PREFIX}{class_id}"] = writes.tables[ALERTS][alert["id"]] = view
            writes.indexes[ALERTS_IN_ORDER][alert["id"]] = _score(alert)
        self._changed.clear()


def _score(alert: dict[str, Any]) -> float:
    """The open alerts come first, by their evidence, and then the answered ones, the newest first."""
    return float(-(2**32) - max(alert["evidence"], 0) if alert["status"] == "open" else -alert["class_id"])
