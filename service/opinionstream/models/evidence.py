"""What the counts of `anchored` say about a text.

A feature's weight for class c is log(true[c] + k · prior[c]), so true labels outgrow any prior.
For the teacher the prior is the lexicon's. For the student it is the lexicon's times the
self-labelled counts. Only the teacher labels texts, so no mistake of the student's feeds back.
"""

import numpy as np
from numpy.typing import NDArray

from opinionstream.arrays import Flags, Floats, Floats32, Ints
from opinionstream.compiled import inline, kernel, prefetch
from opinionstream.models.counts import Scales
from opinionstream.models.interface import softmax
from opinionstream.models.vocabulary import ABSENT, PREFETCH_DISTANCE, Vocabulary
from opinionstream.text.features import Features
from opinionstream.text.lexicon import CLASS_SIGNS, STRONGEST

SOURCES = STUDENT_WORDS, STUDENT_PAIRS, TEACHER_WORDS, TEACHER_PAIRS, LEXICON = tuple(range(5))

_PRIOR_STRENGTH = 20.0  # k, in labelled texts; it shrinks as labels come to speak for themselves
_MANY_LABELS, _SHRINKAGE = 5_000, 0.3
_LEXICON_STRENGTH = 0.05  # log-odds per point of polarity
_SELF_SMOOTHING = 3.0
_FACTORS_PER_LOGARITHM = 32  # as many as a double can hold


class Weigher:
    def __init__(self, classes: tuple[str, ...], vocabulary: Vocabulary) -> None:
        self.neutral: Flags = np.array([name == "neutral" for name in classes])
        self._rows = vocabulary.table.rows
        self._signs = np.array([CLASS_SIGNS.get(name, 0.0) for name in classes])
        polarity = np.arange(-STRONGEST, STRONGEST + 1)[:, None]
        leaning = polarity * self._signs - abs(polarity) * self.neutral
        self._lexicon_priors = softmax(_LEXICON_STRENGTH * leaning)

    def weigh(
        self,
        features: Features,
        slots: Ints,
        polarities: NDArray[np.int8],
        left_out: Floats,
        scales: Scales,
    ) -> tuple[Floats, Floats]:
        """Log-odds per text, source and class, over √length; and the share of words known.

        `left_out` is each text's own part of the true counts, to score it as if it were unseen.
        """
        return _weigh(
            features.starts,
            features.tokens,
            features.is_pair,
            slots,
            polarities,
            left_out,
            self._rows,
            scales.true,
            scales.guessed,
            _PRIOR_STRENGTH / (1 + scales.labels / _MANY_LABELS) ** _SHRINKAGE,
            self._lexicon_priors,
            self._signs,
        )


@kernel
def _weigh(
    starts: Ints,
    tokens: NDArray[np.int32],
    is_pair: Flags,
    slots: Ints,
    polarities: NDArray[np.int8],
    left_out: Floats,
    rows: Floats32,
    true_scale: tuple[float, ...],
    guessed_scale: tuple[float, ...],
    strength: float,
    lexicon_priors: Floats,
    signs: Floats,
) -> tuple[Floats, Floats]:
    texts, classes = len(starts) - 1, len(true_scale)
    evidence, coverage = np.zeros((texts, len(SOURCES), classes)), np.zeros(texts)
    odds, prior = np.ones((LEXICON, classes)), np.empty(classes)
    for text in range(texts):
        first, end = starts[text], starts[text + 1]
        words = known = leaning = 0
        for position in range(first, end):
            if position + PREFETCH_DISTANCE < len(slots):
                prefetch(rows, slots[np.uint64(position + PREFETCH_DISTANCE)] * 2 * classes)
            feature = np.uint64(position)
            slot, is_word = slots[feature], not is_pair[feature]
            polarity = polarities[np.uint32(tokens[feature])] * is_word
            words += is_word
            known += is_word & ((slot != ABSENT) | (polarity != 0))
            leaning += polarity

            level, total = np.uint64(polarity + STRONGEST), 0.0
            for c in range(classes):
                guessed = rows[slot, classes + c] * guessed_scale[c] + _SELF_SMOOTHING
                prior[c] = lexicon_priors[level, c] * guessed
                total += prior[c]
            student = np.uint64(STUDENT_PAIRS - is_word)
            teacher = np.uint64(TEACHER_PAIRS - is_word)
            for c in range(classes):
                true = max(rows[slot, c] - left_out[text, c], 0.0) * true_scale[c]
                odds[student, c] *= true + strength / total * prior[c]
                odds[teacher, c] *= true + strength * lexicon_priors[level, c]
            if (end - 1 - position) % _FACTORS_PER_LOGARITHM == 0:
                _flush(odds, evidence, text, classes)

        shrink = 1 / np.sqrt(max(end - first, 1))
        for c in range(classes):
            evidence[text, LEXICON, c] = leaning * signs[c] / 100
            for source in range(len(SOURCES)):
                evidence[text, source, c] *= shrink
        coverage[text] = known / max(words, 1)
    return evidence, coverage


@inline
def _flush(odds: Floats, evidence: Floats, text: int, class_count: int) -> None:
    """Weights are multiplied up and turned into a logarithm now and then, not once a feature."""
    for source in range(LEXICON):
        for c in range(1, class_count):
            evidence[text, source, c] += np.log(odds[source, c] / odds[source, 0])
        for c in range(class_count):
            odds[source, c] = 1.0
