"""The seeds and streams on which opinionstream and its peers are compared."""

import gzip
import json
import random
from itertools import islice
from pathlib import Path
from typing import NamedTuple


class Stream(NamedTuple):
    file: str
    seed_size: int
    batch_size: int
    neutral: bool = False
    length: int | None = None
    label_share: float = 0.0


class Posts(NamedTuple):
    seed_texts: list[str]
    seed_labels: list[str]
    texts: list[str]
    labels: list[str]
    given: list[str | None]
    """The labels that a model may learn, each after it has predicted that post."""


SMALL_SEED = {
    "sentiment140": Stream("sentiment140", 1_000, 1_000, length=300_000),
    "airline": Stream("airline", 260, 65),
    "airline-3": Stream("airline", 260, 65, neutral=True),
    "semeval": Stream("semeval", 1_000, 250),
    "semeval-3": Stream("semeval", 1_000, 250, neutral=True),
    "english": Stream("english", 260, 65),
    "german": Stream("german", 260, 65),
}
LABELLED = {
    "1% of labels": SMALL_SEED["sentiment140"]._replace(label_share=0.01),
    "all labels": SMALL_SEED["sentiment140"]._replace(label_share=1.0),
}
STREAMS = SMALL_SEED | LABELLED


def load(folder: Path, stream: Stream) -> Posts:
    with gzip.open(folder / f"{stream.file}.jsonl.gz", "rb") as lines:
        wanted = (
            post for post in map(json.loads, lines) if stream.neutral or post["label"] != "neutral"
        )
        pairs = [(post["text"], post["label"]) for post in islice(wanted, stream.length)]
    texts, labels = map(list, zip(*pairs, strict=True))
    cut, chance = stream.seed_size, random.Random(0)
    given = [label if chance.random() < stream.label_share else None for label in labels[cut:]]
    return Posts(texts[:cut], labels[:cut], texts[cut:], labels[cut:], given)
