"""The fitted weights, and their files: .npz archives of plain arrays."""

import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.errors import OptionError
from somseg.core.kernels.lanes import LANES
from somseg.core.parallel import NPY_LOCK
from somseg.methods.entry import FilePath
from somseg.methods.merge.contours import ContourNetwork, weight_shapes
from somseg.methods.merge.cues import CUES
from somseg.methods.merge.network import Network

FORMAT = 1


@dataclass(frozen=True, eq=False)
class MergeWeights:
    """Holds the contour network, and the networks that score borders in the two stages of merging."""

    contours: ContourNetwork
    early: Network
    late: Network

    @classmethod
    def load(cls, path: FilePath | None = None) -> "MergeWeights":
        """Read a weights file, or by default the shipped one, which is kept in memory."""
        if path is None:
            return _load_shipped()
        archive, shapes = Archive(Path(path)), weight_shapes()
        weights = [archive.array(f"weights_{i}", shape) for i, shape in enumerate(shapes)]
        biases = [archive.array(f"bias_{i}", shape[2:]) for i, shape in enumerate(shapes)]
        return cls(ContourNetwork(weights, biases), archive.network("early", CUES), archive.network("late", CUES))

    def save(self, path: Path) -> None:
        arrays = {f"weights_{i}": array.astype(np.float16) for i, array in enumerate(self.contours.weights)}
        arrays |= {f"bias_{i}": array.astype(np.float16) for i, array in enumerate(self.contours.biases)}
        write_archive(path, {"early": self.early, "late": self.late}, **arrays)


class Archive:
    """Reads a weights file whole. Kernels do not check bounds, so every array's shape is checked here."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with NPY_LOCK, np.load(path) as file:
                self._arrays = {name: file[name].astype(np.float32) for name in file}
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise OptionError(f"Cannot read weights from {path}: {error}") from error
        if self.array("format", ()) != FORMAT:
            raise OptionError(f"{path} was made by a newer somseg. Upgrade, or fit the weights again.")

    def array(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        array = self._arrays.get(name)
        if array is None or array.shape != shape or not np.isfinite(array).all():
            raise OptionError(f"{self._path} does not hold the weights that are needed: {name} is missing or wrong.")
        return array

    def network(self, name: str, cues: int) -> Network:
        units = np.size(self._arrays.get(f"{name}_output", 0)) // LANES * LANES
        shapes = {"floors": (cues,), "hidden": (cues + 1, units), "output": (units + 1,)}
        return Network(*(self.array(f"{name}_{part}", shape) for part, shape in shapes.items()))


def write_archive(path: Path, networks: Mapping[str, Network], **arrays: Any) -> None:
    """Write networks, and any other arrays, under the names by which an `Archive` reads them."""
    arrays |= {f"{name}_{part}": array for name, network in networks.items() for part, array in asdict(network).items()}
    with path.open("wb") as file:
        np.savez_compressed(file, format=FORMAT, **arrays)


@cache
def _load_shipped() -> MergeWeights:
    return MergeWeights.load(Path(__file__).with_name("merge.npz"))
