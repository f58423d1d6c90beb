"""What a catalogue's names, and its times and encounters, save in reviews, on real group sizes and real times.

python -m benchmarks.catalogue FOLDER [--rows N] [--noise 1.2]

FOLDER has annotations.csv (annotation, individual, date). Embeddings are simulated: each individual has a random
direction, and each annotation adds noise to it. Encounters are simulated too: one individual's photographs that are at
most five minutes apart, and one encounter in ten also takes in the next animal. The later half, by date, is the season.
Rows without a date are left out. Three simulated reviewers are each wrong 2% of the time.
"""

import argparse
import random
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.identification import judge, merges_missed, pairwise_f1, read
from crowdtally.graph import Identification

DIMENSIONS = 64
_ONE_ENCOUNTER = timedelta(minutes=5)


def simulate_encounters(rows: list[dict[str, str]], rng: random.Random) -> list[int]:
    """`rows` are in order of time."""
    encounters: list[int] = []
    latest: dict[str, tuple[datetime, int]] = {}
    for position, row in enumerate(rows):
        now = datetime.fromisoformat(row["date"])
        then, encounter = latest.get(row["individual"], (datetime.min, 0))
        if now - then > _ONE_ENCOUNTER:
            encounter = encounters[-1] if encounters and rng.random() < 0.1 else position
        latest[row["individual"]] = now, encounter
        encounters.append(encounter)
    return encounters


def identify(truth: dict[str, str], vectors: Any, **columns: Any) -> str:
    run, rng, reviews, before = Identification(), random.Random(0), 0, -1
    run.add_annotations(truth, vectors, **columns)
    while before < reviews:
        before = reviews
        for reviewer in ("ann", "bob", "cat"):
            if pair := run.next_pair(reviewer):
                run.review(*pair, judge(*pair, truth, 0.02, rng), reviewer=reviewer)
                reviews += 1
    found, status = run.individuals(), run.status()
    missed = f"{merges_missed(found, truth):,} merges missed, {status.missed_matches:,.0f} by its own estimate"
    return f"{reviews:6,} reviews, F1 {pairwise_f1(found, truth):.3f}, {missed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, help="use only the earliest annotations")
    parser.add_argument("--noise", type=float, default=1.2, help="as a multiple of the spread between individuals")
    options = parser.parse_args()
    dated = [row for row in read(options.folder / "annotations.csv") if row["date"]]
    rows = sorted(dated, key=lambda row: row["date"])[: options.rows]
    truth = {row["annotation"]: row["individual"] for row in rows}
    times, encounters = [row["date"] for row in rows], simulate_encounters(rows, random.Random(0))

    started, run = time.process_time(), Identification()
    run.add_annotations(truth, names=truth.values(), seen_at=times)
    print(
        f"{len(rows):,} annotations of {run.status().individuals:,} names: {time.process_time() - started:.1f} s of CPU"
    )

    rng, owners = np.random.default_rng(0), np.unique(list(truth.values()), return_inverse=True)[1]
    vectors = rng.normal(size=(owners.max() + 1, DIMENSIONS))[owners]
    vectors += rng.normal(0, options.noise, vectors.shape)
    names = [row["individual"] if position < len(rows) // 2 else None for position, row in enumerate(rows)]
    for title, columns in {
        "embeddings alone": {},
        "with names": {"names": names},
        "with names and times": {"names": names, "seen_at": times},
        "with names, times and encounters": {"names": names, "seen_at": times, "encounters": encounters},
    }.items():
        print(f"{title:34}{identify(truth, vectors, **columns)}", flush=True)


if __name__ == "__main__":
    main()
