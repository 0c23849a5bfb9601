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
    def __init__(
        self, picture: Picture, names: str, salient: bool, scale: saliency.SaliencyScale | None = None
    ) -> None:
        self._picture, self.names, self._filtered = picture, names.lower(), _median_filtered(picture.rgb)
        self.saliency: np.ndarray | None = None
        self.saliency_scale = scale
        if salient:
            self.saliency, self.saliency_scale = saliency.scaled_saliency(picture, scale)

    def sample(self, size: int) -> "TrainingPixels":
        positions = sample_positions(self._picture.shape, self._picture.mask, size)
        planes = self._planes(self._filtered.reshape(-1, 3).take(positions, axis=0), positions)
        mean = planes.mean(axis=1, dtype=np.float64)
        planes -= mean[:, None].astype(np.float32)
        spread = np.maximum(np.sqrt(np.einsum("ij,ij->i", planes, planes) / len(positions)), LEAST_SPREAD)
        return TrainingPixels(
            planes / spread[:, None], mean, spread, self._picture.rgb.reshape(-1, 3).take(positions, axis=0)
        )

    def nearest(self, *finders: NearestFinder) -> np.ndarray:
        """For each finder, a uint8 image of each pixel's winner, counted from 1; 0 where masked."""
        width = self._picture.shape[1]
        out = np.empty((len(finders), *self._picture.shape), np.uint8)

        def assign(rows: slice) -> None:
            planes = self._planes(self._filtered[rows], slice(rows.start * width, rows.stop * width))
            for find, labels in zip(finders, out, strict=True):
                labels[rows] = self._picture.labels_of(find(planes), rows)

        map_row_blocks(assign, self._picture.shape, block=1 << 17)
        return out

    def rule(self, finder: NearestFinder, classes: np.ndarray) -> "NearestPrototypeClassifier":
        """`classes` holds each prototype's, from 0."""
        return NearestPrototypeClassifier(
            self.names, self.saliency_scale, finder, np.append(0, classes + 1).astype(np.uint8)
        )

    def _planes(self, rgb: np.ndarray, where: np.ndarray | slice) -> np.ndarray:
        planes = colour_planes(rgb, self.names, spare=int(self.saliency is not None))
        if self.saliency is not None:
            np.multiply(self.saliency.ravel()[where], 255, out=planes[-1])
        return planes


@dataclass(frozen=True, eq=False)
class TrainingPixels:
    planes: np.ndarray  # Scaled.
    mean: np.ndarray
    spread: np.ndarray
    colours: np.ndarray  # Unfiltered RGB.

    def finder(self, prototypes: np.ndarray) -> NearestFinder:
        """Scaling the prototypes back, and weighting the distance, saves scaling every pixel."""
        return Distance("simplified-mahalanobis", np.diag(self.spread**-2.0)).finder(
            prototypes * self.spread + self.mean
        )


@dataclass(frozen=True, eq=False)
class NearestPrototypeClassifier:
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


def _median_filtered(rgb: np.ndarray) -> np.ndarray:
    out = np.empty_like(rgb)

    def filter_strip(rows: slice) -> None:
        top = max(rows.start - 1, 0)
        out[rows] = cv2.medianBlur(rgb[top : rows.stop + 1], 3)[rows.start - top : rows.stop - top]

    map_row_blocks(filter_strip, rgb.shape, least_rows=32, block=1 << 18)
    return out
