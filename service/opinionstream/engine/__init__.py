"""Scores posts, counts how well that went, then adapts. It does no I/O."""

from opinionstream.engine.core import Engine
from opinionstream.engine.labels import UnknownClassError, UnknownIdError
from opinionstream.engine.predictions import Predictions
from opinionstream.engine.scorer import open_scorer

__all__ = ["Engine", "Predictions", "UnknownClassError", "UnknownIdError", "open_scorer"]
