"""Logistic regression that stays near a prior until the rows outweigh it."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def fit_logistic(
    features: np.ndarray, positive: np.ndarray, negative: np.ndarray, prior: np.ndarray, spread: np.ndarray,
    start: np.ndarray, n_steps: int,
) -> np.ndarray:  # fmt: skip
    """Newton's method, under a normal prior. Each row counts as so many `positive` and `negative` examples."""

    def loss(weights: np.ndarray) -> float:
        logits = features @ weights
        misfit = (positive + negative) @ np.logaddexp(0, logits) - positive @ logits
        return float(misfit + (((weights - prior) / spread) ** 2).sum() / 2)

    weights, least = start, loss(start)
    for _ in range(n_steps):
        p = sigmoid(features @ weights)
        slope = ((positive + negative) * p - positive) @ features + (weights - prior) / spread**2
        curvature = (features.T * ((positive + negative) * p * (1 - p))) @ features + np.diag(spread**-2.0)
        step = np.linalg.solve(curvature, slope)
        while (reached := loss(weights - step)) > least:
            step /= 2
        weights, gain, least = weights - step, least - reached, reached
        if gain < 1e-3:
            break
    return weights
