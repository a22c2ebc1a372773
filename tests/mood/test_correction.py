import numpy as np
import pytest

from opinionstream.mood.correction import correct

RATES = np.array([[0.85, 0.10, 0.05], [0.35, 0.55, 0.10], [0.20, 0.10, 0.70]])


def simulate(true_shares, posts, trials=400):
    chance = np.random.default_rng(0)
    truth = chance.multinomial(posts, true_shares, trials)
    counts = chance.multinomial(truth, RATES).sum(axis=1)
    errors = chance.multinomial(chance.multinomial(1_000, [0.5, 0.3, 0.2], trials), RATES)
    return truth / posts, counts / posts, np.array(correct(counts, errors)).transpose(1, 0, 2)


@pytest.mark.parametrize("true_shares", [(0.5, 0.3, 0.2), (0.8, 0.1, 0.1), (0.2, 0.3, 0.5)])
@pytest.mark.parametrize("posts", [200, 5_000])
def test_intervals_hold_the_truth_even_after_the_mood_has_swung(true_shares, posts):
    truth, _, (_, low, high) = simulate(true_shares, posts)
    assert ((low <= truth) & (truth <= high)).mean() > 0.9
    assert (high - low).mean() < 0.25


def test_the_correction_removes_most_of_the_error():
    truth, raw, (corrected, _, _) = simulate((0.2, 0.3, 0.5), 2_000)
    assert np.abs(corrected - truth).mean() < np.abs(raw - truth).mean() / 3
    assert np.allclose(corrected.sum(axis=1), 1)


def test_a_model_that_knows_nothing_gets_the_labelled_shares_and_a_wide_interval():
    [(shares, low, high)] = correct(np.array([[900, 100]]), np.array([[[150, 150], [350, 350]]]))
    assert shares == pytest.approx([0.3, 0.7], abs=0.01)
    assert (high - low).min() > 0.5


def test_nothing_is_corrected_without_posts_or_without_labels_of_every_class():
    counts = np.array([[5, 5], [0, 0]])
    errors = np.array([[[90, 9], [1, 8]], [[50, 5], [5, 50]]])
    assert correct(counts, errors) == [None, None]
