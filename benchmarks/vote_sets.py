"""Folders of real votes: votes.csv (item, annotator, label) beside truth.csv (item, label)."""

import csv
from pathlib import Path

Vote = tuple[str, str, str]


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _folded(label: str) -> str:
    return " ".join(label.casefold().split())


def read_set(folder: Path) -> tuple[list[Vote], dict[str, str]]:
    """Return the votes, and the true labels that are known. Case and spacing do not count, for any method."""
    votes = [(row["item"], row["annotator"], _folded(row["label"])) for row in read_rows(folder / "votes.csv")]
    return votes, {row["item"]: _folded(row["label"]) for row in read_rows(folder / "truth.csv")}
