"""The fitted weights, and their files: .npz archives of plain arrays."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.errors import OptionError
from somseg.core.kernels.lanes import LANES
from somseg.methods.merge.contours import ContourNetwork, weight_shapes
from somseg.methods.merge.cues import CUES
from somseg.methods.merge.network import Network

FORMAT = 1
SHIPPED = Path(__file__).with_name("merge.npz")


@dataclass(frozen=True, eq=False)
class MergeWeights:
    contours: ContourNetwork
    early: Network
    late: Network

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "MergeWeights":
        return _shipped() if path is None else _read_merge_weights(Path(path))

    def save(self, path: Path) -> None:
        arrays = {f"weights_{i}": each for i, each in enumerate(self.contours.weights)}
        arrays |= {f"bias_{i}": each for i, each in enumerate(self.contours.biases)}
        arrays = {name: each.astype(np.float16) for name, each in arrays.items()}
        write_archive(path, arrays | network_arrays("early", self.early) | network_arrays("late", self.late))


class Archive:
    """A weights file, read whole. Kernels do not check bounds, so every array's shape is checked here."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with np.load(path) as file:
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


def network_arrays(name: str, network: Network) -> dict[str, np.ndarray]:
    return {f"{name}_{field.name}": getattr(network, field.name) for field in fields(network)}


def write_archive(path: Path, arrays: Mapping[str, Any]) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, format=FORMAT, **arrays)


@lru_cache(maxsize=1)
def _shipped() -> MergeWeights:
    return _read_merge_weights(SHIPPED)


def _read_merge_weights(path: Path) -> MergeWeights:
    archive, shapes = Archive(path), weight_shapes()
    weights = [archive.array(f"weights_{i}", shape) for i, shape in enumerate(shapes)]
    biases = [archive.array(f"bias_{i}", shape[2:]) for i, shape in enumerate(shapes)]
    return MergeWeights(ContourNetwork(weights, biases), archive.network("early", CUES), archive.network("late", CUES))
