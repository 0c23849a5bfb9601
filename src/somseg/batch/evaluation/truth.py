"""Read one image's truth, and compare label maps with it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.picture import fill_masked
from somseg.io.annotations.areas import VOID, Grid
from somseg.io.annotations.truth import read_label_maps, read_stored_boundaries
from somseg.metrics.boundaries import boundary_counts, boundary_map
from somseg.metrics.label_maps import dense_labels, overlaps
from somseg.metrics.regions import RegionScores, class_overlap, scores_of_overlaps


@dataclass(frozen=True, eq=False)
class Truth:
    """Holds each annotator's (H, W) label map and bool boundary map of one image."""

    maps: list[np.ndarray]  # 0 where a pixel is left out.
    boundaries: list[np.ndarray]
    known: np.ndarray  # Where some map has a label.

    @classmethod
    def read(cls, files: list[Path], name: str, image: Image, plane: int | None, zero_is_label: bool) -> "Truth":
        """Read an image's truth files. Masked and void pixels are left out, and so is 0 unless it is a label."""
        maps = []
        for drawn in (drawn for path in files for drawn in read_label_maps(path, Grid.from_scene(image, plane))):
            labels = dense_labels(np.maximum(drawn, 0), f"The truth of {name}")[0]
            # In a black and white mask, black is the background, and a label like any other.
            is_mask = np.count_nonzero(np.bincount(labels.ravel())[1:]) < 2
            void = drawn == VOID
            if is_mask and drawn.all():  # One label on nodata is a mask too.
                void[:] = False
            maps.append((labels + (zero_is_label or is_mask)) * (image.valid & ~void))
        if not all(labels.any() for labels in maps):
            raise SomsegError(f"The truth of {name} labels none of its valid pixels.")
        known = np.any(maps, axis=0)
        boundaries = [edges for path in files for edges in read_stored_boundaries(path)]
        if [edges.shape for edges in boundaries] != [labels.shape for labels in maps]:
            boundaries = [_borders(labels) for labels in maps]
        return cls(maps, [edges & known for edges in boundaries], known)

    def region_scores(self, labels: np.ndarray) -> RegionScores:
        return scores_of_overlaps(self._overlaps(labels))

    def class_iou(self, classes: np.ndarray) -> float:
        return float(np.mean([class_overlap(*table) for table in self._overlaps(classes)]))

    def boundary_counts(self, labels: np.ndarray) -> np.ndarray:
        return boundary_counts(_borders(labels) & self.known, self.boundaries)

    def _overlaps(self, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return for each map the (found label, true label, pixels) of every overlap outside what is left out."""
        tables = [overlaps(labels, truth) for truth in self.maps]
        return [(found[drawn > 0], drawn[drawn > 0], shared[drawn > 0]) for found, drawn, shared in tables]


def _borders(labels: np.ndarray) -> np.ndarray:
    """Return the (H, W) bool boundaries of a label map. The edge of what is left out is no border."""
    return boundary_map(labels if labels.all() else fill_masked(labels[:, :, None], labels > 0)[:, :, 0]) & (labels > 0)
