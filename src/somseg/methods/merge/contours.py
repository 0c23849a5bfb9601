"""A small U-shaped network that reads the evidence in context.

For each cell of 2 x 2 pixels it gives the log odds that people put the two ends of a short line
through the cell in different regions, for lines of several lengths and directions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from somseg.methods.merge.convolution import add_upsampled, convolve

INPUTS = 12
# Half of each line as (down, across), in pixels of the working picture. Each is followed by its quarter turn.
LINES = [(0, 3), (3, 0), (0, 6), (6, 0), (0, 12), (12, 0), (0, 24), (24, 0)]
LINES += [(2, 2), (2, -2), (5, 5), (5, -5), (12, 12), (12, -12)]
ANY_BORDER = len(LINES)  # Whether a border passes through the cell itself.


class Layer(NamedTuple):
    channels: int
    stride: int = 1
    skip: int | None = None  # An earlier, larger sheet to which the input is added. Sheet 0 is the network's input.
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
    inputs = [INPUTS, *(layer.channels for layer in LAYERS[:-1])]
    return [(layer.size, layer.size * n, layer.channels) for layer, n in zip(LAYERS, inputs, strict=True)]


@dataclass(frozen=True, eq=False)
class ContourNetwork:
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def __call__(self, sheet: np.ndarray) -> np.ndarray:
        return self.trace(sheet)[1][-1]

    def trace(self, sheet: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """What each layer read, and every sheet from the input to the output."""
        read, sheets = [], [sheet]
        for layer, weights, bias in zip(LAYERS, self.weights, self.biases, strict=True):
            read.append(sheets[-1] if layer.skip is None else add_upsampled(sheets[layer.skip], sheets[-1]))
            floor = -np.inf if len(read) == len(LAYERS) else 0
            sheets.append(convolve(read[-1], weights, bias, layer.stride, floor))
        return read, sheets
