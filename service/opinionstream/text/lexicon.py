"""What is known about words before any label: their polarity."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from opinionstream.arrays import Floats32, Ints, Keys
from opinionstream.compiled import kernel
from opinionstream.text.tokeniser import Tokens, tokenise

CLASS_SIGNS = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
"""The classes that polarity says something about."""


class Lexicon(NamedTuple):
    keys: Keys
    polarities: Floats32


def polarities(tokens: Tokens) -> Floats32:
    return _polarities(*_lexicon(), tokens.starts, tokens.keys)


@cache
def _lexicon() -> Lexicon:
    lines = (files("vaderSentiment") / "vader_lexicon.txt").read_text("utf-8").splitlines()
    words, values = zip(*(line.split("\t")[:2] for line in lines), strict=True)
    tokens = tokenise(words)
    single = np.diff(tokens.starts) == 1
    keys, first = np.unique(tokens.keys[tokens.starts[:-1][single]], return_index=True)
    return Lexicon(keys, np.array(values, np.float32)[single][first])


@kernel
def _polarities(keys: Keys, values: Floats32, starts: Ints, words: Keys) -> Floats32:
    found = np.zeros(len(words), np.float32)
    for token, word in enumerate(words):
        at = np.searchsorted(keys, word)
        if at < len(keys) and keys[at] == word:
            found[token] = values[at]
    return found
