"""The offline learners of Yang, "Semi-supervised Learning for Sentiment Classification"."""
