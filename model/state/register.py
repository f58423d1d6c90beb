"""What is known of a project's annotators, labels, classes and questions, apart from their counts."""

import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.layout import Known
from crowdtally.model.state.tables import Names, OnGrowth, Table


class Register:
    """Plain data. ``roster``, ``vocabulary`` and ``classes`` give it meaning."""

    def __init__(self, on_growth: OnGrowth) -> None:
        self.annotator_names, self.spellings = Names(), Names()
        self.questions = Table(layout.QUESTION, on_growth)
        self.annotators = Table(layout.ANNOTATOR, on_growth)
        self.labels = Table(layout.LABEL, on_growth)
        self.classes = Table(layout.CLASS, on_growth)
        self.rules = np.zeros(1, layout.RULE)
        self.forgotten: dict[str, int] = {}  # the keyed hash of a name: who it now is, or NONE if erased
        self.changed_forgotten: set[str] = set()
        self.changed_aliases: set[int] = set()  # spellings

    def arrays(self) -> Known:
        return Known(self.questions.rows, self.annotators.rows, self.labels.rows, self.classes.rows, self.rules)
