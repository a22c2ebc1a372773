"""The messages of the public contract."""

from unicodedata import normalize

import msgspec


class Record(msgspec.Struct, gc=False, omit_defaults=True):
    """A post. Whoever reads it gives it an id if it came without one."""

    text: str
    id: str = ""
    label: str | None = None
    created_at: str | None = None
    subject: str | None = None


class Feedback(msgspec.Struct, gc=False, omit_defaults=True):
    """A true label for a text, or for the recent prediction with this id."""

    label: str
    id: str | None = None
    text: str | None = None
    reviewed: bool = False
    """The post came from the review queue: a biased sample, learned from but never scored."""


class Prediction(msgspec.Struct, gc=False, omit_defaults=True):
    id: str
    label: str
    confidence: float
    scores: dict[str, float]
    coverage: float
    """The share of the text's words that the model knew."""
    model_version: int
    subject: str | None = None
    created_at: str | None = None


def class_name(label: str) -> str:
    """The spelling under which a label is compared and reported."""
    return normalize("NFKC", label).strip().lower()
