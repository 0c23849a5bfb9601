"""Training a `Network` by Adam, on targets between 0 and 1."""

import numpy as np

from somseg.methods.merge.network import Network, logarithms, logistic
from somseg.methods.merge.training.adam import Adam

BATCH = 512
RATE = 0.006
FLOOR_SHARE = 0.1  # Differences under this share of a cue's usual size count for little.


def train_network(
    cues: np.ndarray,
    targets: np.ndarray,
    units: int,
    steps: int,
    rng: np.random.Generator,
    dropout: float = 0.3,
    decay: float = 1e-3,
) -> Network:
    """Fit a network with `units` hidden units to (N, cues) values and (N,) targets, by cross-entropy."""
    usual = np.maximum(np.median(cues, axis=0), 0.3 * cues.mean(axis=0))
    floors = (FLOOR_SHARE * usual + 1e-6).astype(np.float32)
    inputs = logarithms(cues, floors)
    centre, spread = np.array([inputs.mean(0, np.float64), inputs.std(0, np.float64)], np.float32)
    spread[spread < 1e-3] = np.inf
    inputs, targets = (inputs - centre) / spread, targets.astype(np.float32)

    hidden, output = (rng.normal(0, 0.1, shape).astype(np.float32) for shape in ((cues.shape[1], units), units))
    hidden_bias, bias = np.zeros(units, np.float32), np.zeros(1, np.float32)
    optimiser = Adam([hidden, hidden_bias, output, bias], RATE, steps)
    for _ in range(steps):
        chosen = rng.integers(len(inputs), size=BATCH)
        x = inputs[chosen]
        summed = x @ hidden + hidden_bias
        gate = ((summed > 0) & (rng.random(summed.shape, np.float32) > dropout)) / np.float32(1 - dropout)
        active = summed * gate
        error = (logistic(active @ output + bias) - targets[chosen]) / BATCH
        back = error[:, None] * output * gate
        optimiser.step([x.T @ back + decay * hidden, back.sum(axis=0), error @ active + decay * output, error.sum()])
    hidden /= spread[:, None]
    return Network(floors, np.vstack([hidden, hidden_bias - centre @ hidden]), np.append(output, bias))
