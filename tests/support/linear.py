"""A retrained model for tests that need one quickly."""

from opinionstream.retraining.material import Material
from opinionstream.retraining.training import Training
from opinionstream.settings.retraining import Method, RetrainingSettings


def linear_model(posts):
    return Training(Material.gather(posts, []), RetrainingSettings()).fit(Method.LR)
