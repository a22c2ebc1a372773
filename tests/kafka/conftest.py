import msgspec
import pytest

from opinionstream.engine import Engine
from opinionstream.settings.model import ModelSettings
from tests.support.posts import make_posts, write_posts

SEED = make_posts(200, seed=99)


@pytest.fixture
def seed(tmp_path):
    """The flags that start a service from a small seed."""
    return "--seed", write_posts(tmp_path / "seed.jsonl", SEED)


@pytest.fixture
def undisturbed():
    """The predictions, by id, of an engine that meets these posts once each and in order."""

    def predict(posts):
        engine = Engine.from_seed(ModelSettings(max_features=32_768), SEED)
        return {each.id: msgspec.to_builtins(each) for each in engine.process(posts).messages()}

    return predict
