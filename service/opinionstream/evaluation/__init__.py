"""Strategies side by side on a labelled stream, under the AdaStream paper's protocols."""
