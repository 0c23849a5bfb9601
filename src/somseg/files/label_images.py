"""Label images in: truth, strokes, and the results of other tools."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from somseg.core.errors import SomsegError

LABEL_SUFFIXES = {".mat", ".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".pgm"}


def read_label_maps(path: Path) -> list[np.ndarray]:
    """The (H, W) integer maps in a file: several in a Berkeley .mat file, otherwise one."""
    try:
        maps = _read_matlab(path) if path.suffix.lower() == ".mat" else [_read_one(path)]
    except Exception as error:  # Decoders raise all kinds on a damaged file.
        raise SomsegError(f"Cannot read labels from {path}: {error}") from error
    return [_as_labels(each, path) for each in maps]


class LabelFolder:
    """Finds an image's label files: STEM.ext, STEM_1.ext, STEM-2.ext and so on, or the files in a folder STEM."""

    def __init__(self, folder: Path, suffixes: set[str] = LABEL_SUFFIXES) -> None:
        if not folder.is_dir():
            raise SomsegError(f"{folder} is not a folder.")
        self._exact: dict[str, list[Path]] = defaultdict(list)
        self._numbered: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob("*")):
            relative = path.relative_to(folder)
            if path.suffix.lower() in suffixes and not any(part.startswith(".") for part in relative.parts):
                name = relative.with_suffix("").as_posix()
                self._exact[name].append(path)
                self._numbered[relative.parent.as_posix()].append(path)
                if numbered := re.fullmatch(r"(.+)[-_]\d+", name):
                    self._numbered[numbered[1]].append(path)

    def files_for(self, stem: str) -> list[Path]:
        """`stem` is the image's path within its input folder, without its suffix."""
        return self._exact.get(stem) or self._numbered.get(stem, [])

    def maps_for(self, stem: str, shape: tuple[int, ...]) -> list[np.ndarray]:
        maps = []
        for path in self.files_for(stem):
            for each in read_label_maps(path):
                if each.shape != shape:
                    raise SomsegError(f"{path} has shape {each.shape}, but its image has shape {shape}.")
                maps.append(each)
        if not maps:
            raise SomsegError(f"There are no labels for {stem}: looked for {stem}.png, .tif, .npy and .mat.")
        return maps


def _read_matlab(path: Path) -> list[np.ndarray]:
    from scipy.io import loadmat

    variables = loadmat(path)
    if "groundTruth" in variables:
        return [entry["Segmentation"][0, 0] for entry in variables["groundTruth"].ravel()]
    if "segs" in variables:
        return list(variables["segs"].ravel())
    raise ValueError("it holds neither groundTruth nor segs")


def _read_one(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return np.load(path, allow_pickle=False)
    with path.open("rb") as file, PIL.Image.open(file) as opened:
        return np.array(PIL.ImageOps.exif_transpose(opened))  # A palette image gives its indices.


def _as_labels(array: np.ndarray, path: Path) -> np.ndarray:
    """Colour pictures get one label a colour; black and transparent are 0."""
    if array.ndim == 3 and array.shape[2] <= 4:
        if array.shape[2] in (2, 4):
            array = array[:, :, :-1] * (array[:, :, -1:] > 0)
        grey = (array == array[:, :, :1]).all()
        array = array[:, :, 0] if grey else array.astype(np.int64) @ [1 << 16, 1 << 8, 1]
    if array.ndim != 2 or array.dtype.kind not in "buif" or (array.dtype.kind == "f" and (array % 1 != 0).any()):
        raise SomsegError(f"{path} is not a label image: it must hold one whole number a pixel.")
    return array if array.dtype.kind in "ui" else array.astype(np.int64)
