"""A network with one hidden layer."""

from dataclasses import dataclass

import numpy as np

from somseg.core.kernels.lanes import LANES, aligned_empty
from somseg.core.memo import cached_property


@dataclass(frozen=True, eq=False)
class Network:
    """Turns (N, cues) values, which are never negative, into (N,) log odds. It works on their logarithms."""

    floors: np.ndarray  # (cues,), added before the logarithm.
    hidden: np.ndarray  # (cues + 1, units); the last row is the bias.
    output: np.ndarray  # (units + 1,); the last is the bias.

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        units = np.maximum(logarithms(cues, self.floors) @ self.hidden[:-1] + self.hidden[-1], 0)
        return units @ self.output[:-1] + self.output[-1]

    @cached_property
    def blocks(self) -> np.ndarray:
        """Arrange the weights for kernels, as (units / 16, cues + 2, 16): hidden weights, bias and output weights."""
        rows = np.vstack([self.hidden, self.output[:-1]]).astype(np.float32)
        blocks = aligned_empty((rows.shape[1] // LANES, len(rows), LANES))
        blocks[:] = rows.reshape(len(rows), -1, LANES).transpose(1, 0, 2)
        return blocks


def logarithms(cues: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Return the piecewise straight log2 of `cues + floors`, as `lanes.fast_log2` does."""
    bits = np.add(cues, floors, dtype=np.float32).view(np.int32)
    return (bits - (127 << 23)).astype(np.float32) * np.float32(2.0**-23)


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
