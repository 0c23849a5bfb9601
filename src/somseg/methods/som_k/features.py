"""Chi's features: colours of the median-filtered picture, and perhaps saliency, each scaled to unit variance."""

from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.parallel import map_row_blocks
from somseg.core.picture import Picture, sample_positions
from somseg.features import saliency
from somseg.features.colour import colour_planes
from somseg.regions.labels import look_up
from somseg.som.nearest import Distance, NearestFinder

# A feature that varies less is not scaled up: it holds only rounding noise, as u and v do in a grey image.
LEAST_SPREAD = 2.0


class ColourFeatures:
    """Computes a picture's features a strip at a time. `names` is a feature set, such as "iluv"."""

    def __init__(
        self, picture: Picture, names: str, salient: bool, scale: saliency.SaliencyScale | None = None
    ) -> None:
        self._picture, self.names, self._filtered = picture, names.lower(), _median_filter(picture.rgb)
        self.saliency: np.ndarray | None = None
        self.saliency_scale = scale
        if salient:
            self.saliency, self.saliency_scale = saliency.scaled_saliency(picture, scale)

    def sample(self, size: int) -> "TrainingPixels":
        """Return the features of at most `size` valid pixels."""
        positions = sample_positions(self._picture.shape, self._picture.mask, size)
        planes = self._planes(self._filtered.reshape(-1, 3).take(positions, axis=0), positions)
        mean = planes.mean(axis=1, dtype=np.float64)
        planes -= mean[:, None].astype(np.float32)
        spread = np.maximum(np.sqrt(np.einsum("ij,ij->i", planes, planes) / len(positions)), LEAST_SPREAD)
        colours = self._picture.rgb.reshape(-1, 3).take(positions, axis=0)
        return TrainingPixels(planes / spread[:, None], mean, spread, colours)

    def nearest(self, *finders: NearestFinder) -> np.ndarray:
        """Return (finders, H, W) uint8: each pixel's winner, counted from 1, and 0 where masked."""
        width = self._picture.shape[1]
        out = np.empty((len(finders), *self._picture.shape), np.uint8)

        def assign(rows: slice) -> None:
            planes = self._planes(self._filtered[rows], slice(rows.start * width, rows.stop * width))
            for find, labels in zip(finders, out, strict=True):
                labels[rows] = self._picture.labels_of(find(planes), rows)

        map_row_blocks(assign, self._picture.shape, block=1 << 17)
        return out

    def classifier(self, finder: NearestFinder, classes: np.ndarray) -> "NearestPrototypeClassifier":
        """Return what gives other pictures the same classes. `classes` holds each prototype's, from 0."""
        table = np.append(0, classes + 1).astype(np.uint8)
        return NearestPrototypeClassifier(self.names, self.saliency_scale, finder, table)

    def _planes(self, rgb: np.ndarray, where: np.ndarray | slice) -> np.ndarray:
        """Return the unscaled (features, N) planes of some pixels, which lie at the flat positions `where`."""
        planes = colour_planes(rgb, self.names, spare=int(self.saliency is not None))
        if self.saliency is not None:
            np.multiply(self.saliency.ravel()[where], 255, out=planes[-1])
        return planes


@dataclass(frozen=True, eq=False)
class TrainingPixels:
    """Holds a sample's features at zero mean and unit variance, and what they were scaled by."""

    planes: np.ndarray  # (features, N), scaled.
    mean: np.ndarray
    spread: np.ndarray
    colours: np.ndarray  # (N, 3) unfiltered RGB.

    def finder(self, prototypes: np.ndarray) -> NearestFinder:
        """Return a finder for unscaled pixels. Weighting the distance saves scaling every pixel."""
        distance = Distance("simplified-mahalanobis", np.diag(self.spread**-2.0))
        return distance.finder(prototypes * self.spread + self.mean)


@dataclass(frozen=True, eq=False)
class NearestPrototypeClassifier:
    """Gives each pixel of another picture, such as a tile, the class of its nearest prototype."""

    names: str
    saliency_scale: saliency.SaliencyScale | None
    finder: NearestFinder
    classes: np.ndarray

    @property
    def reach(self) -> int:
        return saliency.REACH if self.saliency_scale else 1

    def __call__(self, picture: Picture) -> np.ndarray:
        features = ColourFeatures(picture, self.names, self.saliency_scale is not None, self.saliency_scale)
        return look_up(self.classes, features.nearest(self.finder)[0])


def _median_filter(rgb: np.ndarray) -> np.ndarray:
    out = np.empty_like(rgb)

    def filter_strip(rows: slice) -> None:
        top = max(rows.start - 1, 0)
        out[rows] = cv2.medianBlur(rgb[top : rows.stop + 1], 3)[rows.start - top : rows.stop - top]

    map_row_blocks(filter_strip, rgb.shape, least_rows=32, block=1 << 18)
    return out
