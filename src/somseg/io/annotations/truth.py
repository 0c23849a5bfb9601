"""Read annotations as whole label maps: truth, and the results of other programs."""

from pathlib import Path

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.tiles import whole_box
from somseg.io.annotations import vectors
from somseg.io.annotations.areas import VOID, Grid
from somseg.io.annotations.labels import Use, read_labels
from somseg.io.annotations.shapes import Drawing
from somseg.io.decoding import wrap_read_errors
from somseg.io.readers.limits import UnreadableError


def read_label_maps(path: Path, grid: Grid | None = None, use: Use = "truth") -> list[np.ndarray]:
    """Read the (H, W) integer maps in a file: several from a Berkeley .mat file, and otherwise one.

    0 is unlabelled, and `VOID` is to be ignored. A vector file needs the grid.
    """
    if vectors.is_vector(path) and grid:
        return [_rasterise(path, grid)]
    if path.suffix.lower() != ".mat":
        return [read_labels(path, grid, use).labels]
    with wrap_read_errors(f"the annotation {path}"):
        maps = _read_matlab(path)
    if grid:
        for labels in maps:
            grid.check_fit(path, labels.shape)
    return maps


def read_stored_boundaries(path: Path) -> list[np.ndarray]:
    """Read the (H, W) boolean boundary maps that a Berkeley .mat file holds; none from other files."""
    if path.suffix.lower() != ".mat":
        return []
    from scipy.io import loadmat

    entries = loadmat(path).get("groundTruth", np.empty(0)).ravel()
    return [entry["Boundaries"][0, 0] > 0 for entry in entries if "Boundaries" in entry.dtype.names]


def _read_matlab(path: Path) -> list[np.ndarray]:
    from scipy.io import loadmat

    variables = loadmat(path)
    if "groundTruth" in variables:
        return [entry["Segmentation"][0, 0] for entry in variables["groundTruth"].ravel()]
    if "segs" in variables:
        return list(variables["segs"].ravel())
    raise UnreadableError("it holds neither groundTruth nor segs")


def _rasterise(path: Path, grid: Grid) -> np.ndarray:
    """Draw a vector file as an (H, W) map with one label a class."""
    shapes = vectors.select_classified(vectors.read_shapes(path, grid), path)
    shapes = [shape for shape in shapes if shape.role != "detection"] or shapes
    if not shapes:
        raise SomsegError(f"{path} has no annotation with a class.")
    vectors.check_inside(shapes, path, grid)
    drawing = Drawing(shapes)
    numbers = {key: number for number, key in enumerate(sorted({shape.key for shape in shapes}, key=str), 1)}
    rest = numbers.get(vectors.BACKGROUND, 0)  # In labelme, what is not drawn belongs to it.
    numbers |= dict.fromkeys([*vectors.IGNORED, vectors.QUPATH_IGNORE], VOID)
    table = np.array([rest, *(numbers[shape.key] for shape in drawing.shapes)], np.int32)
    return table[drawing.window(*whole_box(grid.shape))]
