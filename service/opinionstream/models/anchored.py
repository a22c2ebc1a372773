"""The default strategy: true labels, with the lexicon as their prior."""

from collections.abc import Sequence

import numpy as np

from opinionstream.arrays import Floats
from opinionstream.models.adastream import AdaStream
from opinionstream.models.interface import Reading, softmax
from opinionstream.settings.model import ModelSettings, Strategy
from opinionstream.text.lexicon import CLASS_SIGNS, polarities


class Anchored(AdaStream):
    def __init__(self, classes: tuple[str, ...], settings: ModelSettings) -> None:
        super().__init__(
            len(classes), settings.model_copy(update={"strategy": Strategy.MNB_BASELINE})
        )
        self._signs: Floats = np.array([CLASS_SIGNS.get(name, 0.0) for name in classes])

    def read(self, texts: Sequence[str]) -> Reading:
        reading = super().read(texts)
        total = np.append(0, np.cumsum(np.round(polarities(reading.tokens).astype(float) * 8)))
        lean = np.diff(total[reading.tokens.starts])[:, None] * self._signs / 24
        reading.probabilities = softmax(np.log(reading.probabilities + 1e-30) + lean)
        return reading
