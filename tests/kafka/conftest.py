import pytest

from tests.support.posts import make_posts, write_posts


@pytest.fixture
def seed(tmp_path):
    """The flags that start a service from a small seed."""
    return "--seed", write_posts(tmp_path / "seed.jsonl", make_posts(200, seed=99))
