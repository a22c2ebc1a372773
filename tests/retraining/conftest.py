import pytest

from opinionstream.retraining.material import Material
from tests.support.posts import make_posts


@pytest.fixture(scope="session")
def material():
    """Too few labels to meet every marker word, so that unlabelled text has something to add."""
    return Material.gather(make_posts(100, seed=1), [p.text for p in make_posts(3_000, seed=2)])
