"""Label images in: truth, strokes, and the results of other tools."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np
import PIL.ImageOps

from somseg.core.errors import OptionError, SomsegError
from somseg.files.decoding import blaming, finished, read_stored, reader_of
from somseg.files.readers.limits import Unreadable
from somseg.files.readers.meaning import Meaning
from somseg.files.readers.photos import open_photo
from somseg.files.readers.places import declared_nodata, sidecars
from somseg.files.readers.pnm import read_values

LABEL_SUFFIXES = {".mat", ".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".pgm"}


def read_label_maps(path: Path) -> list[np.ndarray]:
    """The (H, W) integer maps in a file: several in a Berkeley .mat file, otherwise one."""
    with blaming(f"labels from {path}"):
        try:
            maps = _read_matlab(path) if path.suffix.lower() == ".mat" else [_read_one(path)]
        except Unreadable as error:  # Its advice, such as --plane, is for images.
            raise Unreadable(str(error).partition(". ")[0]) from error
    return [_as_labels(each, path) for each in maps]


def read_stored_boundaries(path: Path) -> list[np.ndarray]:
    """The boundary maps that a Berkeley .mat file holds beside its label maps; none for other files."""
    if path.suffix.lower() != ".mat":
        return []
    from scipy.io import loadmat

    entries = loadmat(path).get("groundTruth", np.empty(0)).ravel()
    return [entry["Boundaries"][0, 0] > 0 for entry in entries if "Boundaries" in entry.dtype.names]


class LabelFolder:
    """Finds an image's label files: STEM.ext, or else STEM_1.ext, STEM-2.ext and so on, or a folder STEM."""

    def __init__(self, folder: Path, suffixes: set[str] = LABEL_SUFFIXES) -> None:
        if not folder.is_dir():
            raise OptionError(f"{folder} is not a folder.")
        self._folder, self.files = folder, list[Path]()
        self._exact: dict[str, list[Path]] = defaultdict(list)
        self._numbered: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob("*")):
            relative = path.relative_to(folder)
            if path.suffix.lower() in suffixes and not any(part.startswith(".") for part in relative.parts):
                self.files.append(path)
                name = relative.with_suffix("").as_posix()
                self._exact[name].append(path)
                self._numbered[relative.parent.as_posix()].append(path)
                if numbered := re.fullmatch(r"(.+)[-_]\d", name):
                    self._numbered[numbered[1]].append(path)

    def files_for(self, name: str, others: Container[str] = ()) -> list[Path]:
        """`name` is the image's path within its input folder. `others` are the stems of all the images."""
        stem = stem_of(name)
        if exact := self._exact.get(name) or self._exact.get(stem):
            return exact
        numbered = self._numbered.get(stem, [])  # leaf_2.png is no second map of leaf.jpg if there is a leaf_2.jpg.
        return [path for path in numbered if stem_of(path.relative_to(self._folder).as_posix()) not in others]

    def maps_for(self, name: str, shape: tuple[int, ...], others: Container[str] = ()) -> list[np.ndarray]:
        maps = []
        for path in self.files_for(name, others):
            for each in read_label_maps(path):
                if each.shape != shape:
                    raise SomsegError(f"{path} has shape {each.shape}, but {name} has shape {shape}.")
                maps.append(each)
        if not maps:
            raise SomsegError(f"There are no labels for {name} in {self._folder}.")
        return maps


def stem_of(name: str) -> str:
    return name.removesuffix(PurePath(name).suffix)


def _read_matlab(path: Path) -> list[np.ndarray]:
    from scipy.io import loadmat

    variables = loadmat(path)
    if "groundTruth" in variables:
        return [entry["Segmentation"][0, 0] for entry in variables["groundTruth"].ravel()]
    if "segs" in variables:
        return list(variables["segs"].ravel())
    raise Unreadable("it holds neither groundTruth nor segs")


def _read_one(path: Path) -> np.ndarray:
    """The numbers as stored, but upright, and 0 where the file has no data."""
    if (reader := reader_of(path)) == "npy":
        return np.load(path, allow_pickle=False)
    if reader == "pnm":
        values = read_values(path, None)[0]
        return values.astype(values.dtype.newbyteorder("="))
    if reader == "photos":
        with open_photo(path) as opened:
            if opened.mode in ("P", "1"):  # Their indices, not their colours.
                return np.array(PIL.ImageOps.exif_transpose(opened))
    stored = read_stored(path, None)
    plain = Meaning(alpha=stored.meaning.alpha, nodata=stored.meaning.nodata)
    image = finished(replace(stored, meaning=plain), str(path), nodata=declared_nodata(sidecars(path)))
    return image.pixels if image.mask is None else np.where(image.mask[:, :, None], image.pixels, 0)


def _as_labels(array: np.ndarray, path: Path) -> np.ndarray:
    """Colour pictures get one label a colour; black and transparent are 0."""
    if array.ndim == 3 and array.shape[2] <= 4:
        if array.shape[2] in (2, 4):
            array = array[:, :, :-1] * (array[:, :, -1:] > 0)
        grey, bits = (array == array[:, :, :1]).all(), 16 if array.dtype == np.uint16 else 8
        array = array[:, :, 0] if grey else array.astype(np.int64) @ [1 << 2 * bits, 1 << bits, 1]
    if array.ndim != 2 or array.dtype.kind not in "buif" or (array.dtype.kind == "f" and (array % 1 != 0).any()):
        raise SomsegError(f"{path} is not a label image: it must hold one whole number a pixel.")
    return array if array.dtype.kind in "ui" else array.astype(np.int64)
