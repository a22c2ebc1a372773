"""The engine's answers, in columns until someone wants messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np

from opinionstream.arrays import Floats, Ints
from opinionstream.records import Prediction, Record

_DECIMALS = 6


@dataclass(frozen=True)
class Predictions:
    records: Sequence[Record]
    classes: tuple[str, ...]
    scores: Floats
    coverage: Floats
    versions: Sequence[int]
    unknown_labels: list[int] = field(default_factory=list)
    """Positions of the records whose label is none of the classes, and was ignored."""

    @cached_property
    def labels(self) -> Ints:
        best: Ints = self.scores.argmax(axis=1)
        return best

    def messages(self) -> list[Prediction]:
        classes, rows = self.classes, self.scores.round(_DECIMALS).tolist()
        return [
            Prediction(
                record.id,
                classes[label],
                row[label],
                scores,
                coverage,
                version,
                record.subject,
                record.created_at,
            )
            for record, label, row, scores, coverage, version in zip(
                self.records,
                self.labels.tolist(),
                rows,
                map(dict, map(zip, repeat(classes), rows)),
                np.round(self.coverage, 3).tolist(),
                self.versions,
                strict=True,
            )
        ]
