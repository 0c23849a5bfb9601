"""Labelled photos to fit on, and variants that make more of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from somseg.regions.measure import measure
from somseg.results.pictures import paint_labels

GREY_SHARE, CARTOON_SHARE, TURNED_SHARE = 0.08, 0.06, 0.15


@dataclass(frozen=True, eq=False)
class Example:
    """Holds a photo and its human segmentations."""

    rgb: np.ndarray  # (H, W, 3) uint8.
    humans: list[np.ndarray]  # An (H, W) uint16 label map from each person.

    def resized(self, size: tuple[int, int]) -> "Example":
        """Return a copy of the (width, height) `size`."""
        interpolation = cv2.INTER_AREA if size[0] < 0.8 * self.rgb.shape[1] else cv2.INTER_CUBIC
        humans = [cv2.resize(human, size, interpolation=cv2.INTER_NEAREST_EXACT) for human in self.humans]
        return Example(cv2.resize(self.rgb, size, interpolation=interpolation), humans)

    def augment(self, rng: np.random.Generator, least_crop: float, zooms: tuple[float, float], turn: bool) -> "Example":
        """Return a copy that is mirrored, cropped, zoomed, recoloured and, with `turn`, perhaps rotated, at random."""
        height, width = self.rgb.shape[:2]
        rows, columns = (max(round(side * rng.uniform(least_crop, 1)), 1) for side in (height, width))
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        mirror, quarters = rng.choice([1, -1]), int(rng.integers(1, 4)) if turn and rng.random() < TURNED_SHARE else 0

        def crop(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.rot90(array[top : top + rows, left : left + columns][:, ::mirror], quarters))

        example = Example(crop(self.rgb), [crop(human) for human in self.humans])
        zoom = np.exp(rng.uniform(*np.log(zooms)))
        height, width = example.rgb.shape[:2]
        example = example.resized((max(round(width * zoom), 1), max(round(height * zoom), 1)))
        if rng.random() < CARTOON_SHARE:
            return example._draw_cartoon(rng)
        return Example(_recolour(example.rgb, rng), example.humans)

    def _draw_cartoon(self, rng: np.random.Generator) -> "Example":
        """Paint one person's regions in flat colours, often noisy: photos never show drawings or plain backgrounds."""
        human = self.humans[rng.integers(len(self.humans))]
        labels = human.astype(np.int32) + 1
        colours = np.zeros((labels.max() + 1, 3))
        colours[1:] = measure(labels, labels.max(), self.rgb).means
        colours += rng.normal(0, rng.choice([5, 60]), colours.shape)
        flat = paint_labels(labels, colours.clip(0, 255).astype(np.uint8))
        noise = rng.standard_normal(flat.shape, np.float32) * rng.choice([0, 0, 2, 6, 15])
        return Example((flat + noise).clip(0, 255).round().astype(np.uint8), [human])


def _recolour(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change an image's gamma, saturation, colour cast and brightness at random."""
    curve = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.2)) * 255
    saturation = 0 if rng.random() < GREY_SHARE else rng.uniform(0.6, 1.4)
    cast = rng.uniform(0.9, 1.1, (3, 1)) if saturation else 1
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * cast * rng.uniform(0.75, 1.1)
    return cv2.transform(cv2.LUT(rgb, curve.round().astype(np.uint8)), mixing)
