"""The engine's figures at one moment."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RetrainedStats:
    name: str
    kappa: float | None
    accuracy: float | None


@dataclass(frozen=True)
class Stats:
    """A figure is None while it is undefined."""

    strategy: str
    classes: tuple[str, ...]
    model_version: int
    documents_seen: int
    labels_seen: int
    vocabulary_size: int
    kappa: float | None
    accuracy: float | None
    window_labels: int
    predictions: dict[str, int]
    accepted: int
    rejected: int
    acceptance_rate: float | None
    class_shares: dict[str, float]
    unknown_word_share: float | None
    mean_confidence: float | None
    collapsed: bool
    drifting: bool
    drifts: int
    retrained: RetrainedStats | None
