"""Says in words why a model decided as it did."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opinionstream.arrays import Floats
from opinionstream.models.interface import StreamingModel
from opinionstream.records import Prediction
from opinionstream.text.scanner import LINK, MENTION
from opinionstream.text.tokeniser import Tokens

_MOST_WORDS = 12
_LEAST_WEIGHT = 0.001
_DOUBT = 3.0  # sightings added to both sides, so that a word seen once leans little
_NOT_WORDS = {LINK, MENTION, "rt", ".", ",", '"', "…"}


class Evidence(NamedTuple):
    word: str
    label: str
    """The class this word speaks for."""
    weight: float
    """By how much, in log-odds over the average class."""
    start: int
    end: int


class Explanation(NamedTuple):
    prediction: Prediction
    words: list[Evidence]


def deciding_words(tokens: Tokens, weights: Floats, classes: tuple[str, ...]) -> list[Evidence]:
    """The weightiest tokens of one text, weightiest first."""
    leaning = weights - weights.mean(axis=1, keepdims=True)
    strength = leaning.max(axis=1)
    return [
        Evidence(
            tokens.word(token),
            classes[leaning[token].argmax()],
            round(float(strength[token]), 4),
            *tokens.spans[token].tolist(),
        )
        for token in np.argsort(-strength, kind="stable")[:_MOST_WORDS]
        if strength[token] >= _LEAST_WEIGHT
    ]


def top_words(
    model: StreamingModel[Any], classes: Sequence[str], count: int
) -> dict[str, list[str]]:
    """The words that lean hardest to each class, among those seen often enough to tell."""
    slots = model.vocabulary.named_slots()
    counts = model.word_counts(slots).astype(float)
    totals = counts.sum(axis=1)
    if not totals.any():
        return {name: [] for name in classes}
    typical, found = np.median(totals[totals > 0]), {}
    for label, name in enumerate(classes):
        own, others = counts[:, label] / typical, (totals - counts[:, label]) / typical
        others *= (own.sum() + 1) / (others.sum() + 1)
        lean = np.log((own + _DOUBT) / (others + _DOUBT))
        merit = lean * np.abs(lean) * np.log1p(own)
        best = np.argsort(-merit)[: count + len(_NOT_WORDS)]
        words = (model.vocabulary.name(slots[row]) for row in best if merit[row] > 0)
        found[name] = [word for word in words if word not in _NOT_WORDS][:count]
    return found
