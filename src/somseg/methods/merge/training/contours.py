"""Training the contour network, by back-propagation through its own kernels."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.lanes import LANES, load, store
from somseg.methods.merge.contours import ANY_BORDER, LAYERS, LINES, ContourNetwork, weight_shapes
from somseg.methods.merge.convolution import convolve, interior
from somseg.methods.merge.network import logistic
from somseg.methods.merge.training.adam import Adam

RATE, DECAY = 0.003, 0.05
_REACH = int(np.abs(LINES).max())


def contour_targets(humans: Sequence[np.ndarray]) -> np.ndarray:
    """Return (H / 4, W / 4, 16): the share of the (H, W) label maps that part the ends of each line."""
    height, width = humans[0].shape
    out = np.zeros((LANES, -(-height // 4), -(-width // 4)), np.float32)
    for human in humans:
        padded = np.pad(human, _REACH, mode="edge")
        for plane, (down, across) in zip(out, LINES, strict=False):
            a, b = (padded[_REACH + s * down :, _REACH + s * across :][:height:4, :width:4] for s in (1, -1))
            plane += a != b
        out[ANY_BORDER] += cv2.morphologyEx(human, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))[::4, ::4] > 0
    return np.ascontiguousarray(out.transpose(1, 2, 0)) / np.float32(len(humans))


def train_contours(
    example: Callable[[], tuple[np.ndarray, np.ndarray]], steps: int, rng: np.random.Generator
) -> ContourNetwork:
    """Train a network from random weights. `example` gives a new feature map and its targets for each step."""
    weights = [rng.normal(0, (1.5 / (s[0] * s[1])) ** 0.5, s).astype(np.float32) for s in weight_shapes()]
    network = ContourNetwork(weights, [np.zeros(layer.channels, np.float32) for layer in LAYERS])
    network.biases[-1][:] = -2
    optimiser = Adam([*network.weights, *network.biases], RATE, steps)
    for _ in range(steps):
        optimiser.step(gradients(network, *example()), DECAY)
    return network


def gradients(network: ContourNetwork, features: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Return the gradients of the mean cross-entropy, for each layer's weights and then for each layer's biases."""
    inputs, outputs = network.trace(features)
    error = np.zeros_like(outputs[-1])
    interior(error)[:] = (logistic(interior(outputs[-1])) - targets) / (targets.size / LANES)
    weight_gradients, bias_gradients, skipped = [], [], {}
    for number, layer in reversed(list(enumerate(LAYERS))):
        weights, layer_input = network.weights[number], inputs[number]
        weight_gradients.append(np.zeros_like(weights))
        rows = layer_input.reshape(len(layer_input), -1)
        _add_weight_gradient(rows, error, layer.stride, interior(error).shape[1], weight_gradients[-1])
        bias_gradients.append(error.sum(axis=0).sum(axis=0))
        if number == 0:
            break
        if layer.stride > 1:
            spaced = np.zeros((*layer_input.shape[:2], layer.channels), np.float32)
            interior(spaced)[::2, ::2] = interior(error)
            error = spaced
        flipped = weights.reshape(layer.size, layer.size, -1, layer.channels)[::-1, ::-1].transpose(0, 1, 3, 2)
        flipped = np.ascontiguousarray(flipped).reshape(layer.size, -1, layer_input.shape[2])
        error = convolve(error, flipped, np.zeros(layer_input.shape[2], np.float32), 1, -np.inf)
        if layer.skip is not None:
            skipped[layer.skip], error = error, _sum_to_half(error, outputs[number])
        if number in skipped:
            error += skipped[number]
        error *= outputs[number] > 0
    return [*weight_gradients[::-1], *bias_gradients[::-1]]


def _sum_to_half(error: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Sum each 2 x 2 pixels of a feature map, which takes a gradient back through `add_upsampled`."""
    out = np.zeros_like(like)
    height, width = interior(out).shape[:2]
    rows = error[1 : 2 * height : 2] + error[2 : 2 * height + 1 : 2]
    interior(out)[:] = rows[:, 1 : 2 * width : 2] + rows[:, 2 : 2 * width + 1 : 2]
    return out


@kernel
def _add_weight_gradient(rows: np.ndarray, error: np.ndarray, stride: int, width: int, out: np.ndarray) -> None:
    """Add to `out` a layer's gradient, from the flattened `rows` of its input and the `error` of its output."""
    size, span = out.shape[:2]
    channels, margin = span // size, 1 - size // 2
    for y in range(len(error) - 2):
        for tap in range(size):
            row = rows[y * stride + tap + margin]
            for first in range(0, out.shape[2], LANES):
                for k in range(0, span, 4):
                    a, b = load(out, (tap, k, first)), load(out, (tap, k + 1, first))
                    c, d = load(out, (tap, k + 2, first)), load(out, (tap, k + 3, first))
                    for x in range(width):
                        e, at = load(error, (y + 1, x + 1, first)), (x * stride + margin) * channels + k
                        a += e * row[np.uint64(at)]
                        b += e * row[np.uint64(at + 1)]
                        c += e * row[np.uint64(at + 2)]
                        d += e * row[np.uint64(at + 3)]
                    store(out, (tap, k, first), a)
                    store(out, (tap, k + 1, first), b)
                    store(out, (tap, k + 2, first), c)
                    store(out, (tap, k + 3, first), d)
