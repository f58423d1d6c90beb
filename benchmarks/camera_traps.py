"""`aggregate --what answers` on a simulated camera-trap survey, beside the plurality rule of Swanson et al. (2015).

The rule takes the median number of species that the volunteers saw, that many of the most-ticked species, and for
each the median count.
"""

import argparse
import csv
import io
import math
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from benchmarks.camera_crowd import Survey, count_text, simulate

Table = dict[str, dict[str, float]]  # subject: species: count
_STEPS = [*map(str, range(1, 11)), "11-50", "51+"]
_SIZES = [*range(1, 11), 16, 64]  # what each answer stands for: in the two bins, the simulated herds' median


def plurality(survey: Survey, seed: int) -> Table:
    """Medians are rounded up, and chance breaks a tie between species."""
    answers, chance, table = defaultdict(list), random.Random(seed), {}
    for subject, _, seen in survey.answers:
        answers[subject].append(seen)
    for subject, given in answers.items():
        steps = defaultdict(list)
        for seen in given:
            for species, count in seen.items():
                steps[species].append(_STEPS.index(count))
        ranked = sorted(steps, key=lambda species: (-len(steps[species]), chance.random()))
        kept = ranked[: math.ceil(median(map(len, given)))]
        table[subject] = {species: _SIZES[math.ceil(median(steps[species]))] for species in kept}
    return table


def ours(survey: Survey, *flags: str) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        survey.write(path := Path(folder, "classifications.csv"))
        command = [Path(sys.executable).with_name("crowdtally"), "aggregate", path, "--what", "answers", *flags]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    table: Table = {subject: {} for subject in survey.truth}
    for row in csv.DictReader(io.StringIO(output)):
        if row["label"]:
            table[row["item"]][row["label"]] = float(row["HOWMANY"] or 1)
    return table


def scores(table: Table, truth: dict[str, dict[str, int]], counted: list[tuple[str, str]]) -> list[float]:
    hits = sum(len(table[subject].keys() & truth[subject].keys()) for subject in truth)
    return [
        fmean(table[subject].keys() == truth[subject].keys() for subject in truth),
        2 * hits / (sum(map(len, table.values())) + sum(map(len, truth.values()))),
        fmean(
            count_text(table[subject][species]) == count_text(truth[subject][species]) for subject, species in counted
        ),
        fmean(abs(table[subject][species] - truth[subject][species]) for subject, species in counted),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=3000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--volunteers", type=int, nargs="+", default=[3, 5, 10], help="for each picture")
    arguments = parser.parse_args()
    print("| volunteers | method | species exactly right | species F1 | count exactly right | count's mean error |")
    print("|---|---|---|---|---|---|")
    for volunteers in arguments.volunteers:
        found = defaultdict(list)
        for seed in range(arguments.seeds):
            survey = simulate(arguments.pictures, volunteers, seed)
            tables = {"plurality": plurality(survey, seed), "crowdtally": ours(survey)}
            tables["crowdtally, one pass"] = ours(survey, "--one-pass")
            # Counts are compared on the same animals: those whose species every method has right.
            pairs = ((subject, species) for subject, present in survey.truth.items() for species in present)
            counted = [pair for pair in pairs if all(pair[1] in table[pair[0]] for table in tables.values())]
            for name, table in tables.items():
                found[name].append(scores(table, survey.truth, counted))
        for name, runs in found.items():
            means = " | ".join(f"{fmean(column):.3f}" for column in zip(*runs, strict=True))
            print(f"| {volunteers} | {name} | {means} |", flush=True)


if __name__ == "__main__":
    main()
