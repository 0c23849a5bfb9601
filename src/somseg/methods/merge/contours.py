"""A small U-shaped network that reads the edge features in context.

For each cell of 2 x 2 pixels it gives the log odds that people put the two ends of a short line
through the cell in different regions, for lines of several lengths and directions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from somseg.methods.merge.convolution import add_upsampled, convolve

INPUTS = 12
# Half of each line as (down, across), in pixels of the scaled picture. Each is followed by its quarter turn.
LINES = [(0, 3), (3, 0), (0, 6), (6, 0), (0, 12), (12, 0), (0, 24), (24, 0)]
LINES += [(2, 2), (2, -2), (5, 5), (5, -5), (12, 12), (12, -12)]
ANY_BORDER = len(LINES)  # Whether a border passes through the cell itself.


class Layer(NamedTuple):
    channels: int
    stride: int = 1
    skip: int | None = None  # An earlier, larger feature map to add the input to. Number 0 is the network's input.
    size: int = 3


LAYERS = (
    Layer(16, stride=2),
    Layer(16),
    Layer(32, stride=2),
    Layer(32, stride=2),
    Layer(32, stride=2),
    Layer(32),
    Layer(32, skip=4),
    Layer(16, skip=3),
    Layer(16, skip=2),
    Layer(16, size=1),
)


def weight_shapes() -> list[tuple[int, int, int]]:
    """Return each layer's (size, size x channels in, channels out)."""
    inputs = [INPUTS, *(layer.channels for layer in LAYERS[:-1])]
    return [(layer.size, layer.size * n, layer.channels) for layer, n in zip(LAYERS, inputs, strict=True)]


@dataclass(frozen=True, eq=False)
class ContourNetwork:
    """Turns a feature map of `INPUTS` channels into one of half the size, with 16 log odds in each cell."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.trace(features)[1][-1]

    def trace(self, features: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Run the network. Return each layer's input, and `features` followed by each layer's output."""
        inputs, outputs = [], [features]
        for layer, weights, bias in zip(LAYERS, self.weights, self.biases, strict=True):
            inputs.append(outputs[-1] if layer.skip is None else add_upsampled(outputs[layer.skip], outputs[-1]))
            floor = -np.inf if len(inputs) == len(LAYERS) else 0
            outputs.append(convolve(inputs[-1], weights, bias, layer.stride, floor))
        return inputs, outputs
