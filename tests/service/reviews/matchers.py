"""A platform's own matcher, for the rematch worker to import."""

import os
import time
from pathlib import Path


class GatedScorer:
    """It notes each call in a folder, and then waits there for a file that says whether to answer or to fail."""

    def __init__(self, folder):
        self.folder = folder

    def score(self, pairs, snapshot):
        with (self.folder / "calls").open("a") as calls:
            print(len(snapshot.annotations), file=calls)
        while not (self.folder / "answer").exists():
            if (self.folder / "fail").exists():
                raise RuntimeError("the graphics card is busy")
            time.sleep(0.02)
        return [(0.625, 0.375, 0, 0)] * len(pairs)


def make_scorer(project):
    return GatedScorer(Path(os.environ["GATE_FOLDER"])) if project == "gated" else None
