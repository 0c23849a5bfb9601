"""Kingma and Ba's optimiser, with a rate that warms up and then falls to nothing."""

from collections.abc import Sequence

import numpy as np


class Adam:
    """Updates a list of arrays in place, over a known number of steps."""

    def __init__(self, parameters: Sequence[np.ndarray], rate: float, steps: int) -> None:
        self._parameters, self._rate, self._steps, self._step = parameters, rate, steps, 0
        self._means, self._squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))

    def step(self, gradients: Sequence[np.ndarray], decay: float = 0) -> None:
        """Move the parameters, in place. `decay` shrinks them in proportion to the rate."""
        self._step += 1
        progress = self._step / self._steps
        rate = self._rate * min(50 * progress, 1, 1.5 * (1 - progress) + 0.01)
        state = zip(self._parameters, self._means, self._squares, gradients, strict=True)
        for parameter, mean, square, gradient in state:
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * (mean / (np.sqrt(square / (1 - 0.99**self._step)) + 1e-8) + decay * parameter)
