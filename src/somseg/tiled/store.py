"""Finished tiles on disk. A tile's folder appears whole or not at all, so a killed run resumes from them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.atomic import atomic_path
from somseg.core.parallel import NPY_LOCK
from somseg.regions.connect import Runs
from somseg.regions.measure import Measures
from somseg.tiled.joining import TileSummary


@dataclass(frozen=True)
class TileStore:
    """A folder of finished tiles. It holds only their geometry, so it is light to send to a worker."""

    folder: Path
    shape: tuple[int, int]
    side: int

    def has(self, index: int) -> bool:
        return (self.folder / str(index)).exists()

    def save(self, index: int, runs: Runs, confidence: np.ndarray | None, facts: dict[str, Any]) -> None:
        """Keep a tile's own regions, its uint8 confidence, and named arrays about it."""
        with atomic_path(self.folder / str(index), keep_existing=True) as partial:
            partial.mkdir()
            if confidence is not None:
                _save(partial / "confidence", confidence)
            _save(partial / "runs", runs.offsets, runs.ends, runs.values)
            np.savez(partial / "facts.npz", **{name: fact for name, fact in facts.items() if fact is not None})

    def facts(self, index: int, *names: str) -> list[Any]:
        """Load some of a tile's named arrays, with None for any that it lacks."""
        with NPY_LOCK, np.load(self.folder / f"{index}/facts.npz") as file:
            return [file.get(name) for name in names]

    def summary(self, index: int) -> TileSummary:
        return TileSummary(*self.facts(index, *(field.name for field in fields(TileSummary))))

    def measures(self, index: int) -> tuple[Measures, np.ndarray | None] | None:
        """Load what `TilePlan.measure` gave; None for a tile with no valid pixel."""
        areas, centres, boxes, means, ground = self.facts(index, "areas", "centres", "boxes", "means", "ground")
        return None if centres is None else (Measures(areas[1:], centres, boxes, means), ground)

    def set_table(self, index: int, name: str, table: np.ndarray) -> None:
        """Keep what each of a tile's own regions is in the whole image: its region or its class."""
        _save(self.folder / f"{index}/{name}", table.astype(np.int32))

    def table(self, index: int, name: str) -> np.ndarray:
        return np.fromfile(self.folder / f"{index}/{name}", np.int32)

    def runs(self, index: int) -> Runs:
        """Map the runs of a tile's own regions from disk."""
        shape, stored = self._shape_of(index), _memory_map(self.folder / f"{index}/runs")
        offsets, rest = np.split(stored, [8 * (shape[0] + 1)])
        return Runs(shape, offsets.view(np.int64), *rest.view(np.int32).reshape(2, -1))

    def read(self, name: str, dtype: np.dtype, rows: slice, columns: slice) -> np.ndarray:
        """Read a window of "confidence" or of a table. It may skip pixels, as many down as across."""
        y, x = (range(*part.indices(side)) for part, side in zip((rows, columns), self.shape, strict=True))
        out = np.zeros((len(y), len(x)), dtype)
        for (down, top, out_rows), (across, left, out_columns) in product(self._spans(y), self._spans(x)):
            index, to = down * self._across + across, out[out_rows, out_columns]
            if name != "confidence":
                to[:] = self.runs(index).sampled(self.table(index, name).astype(dtype), to.shape, top, left, y.step)
            elif (path := self.folder / f"{index}/confidence").exists():
                levels = _memory_map(path).reshape(self._shape_of(index))
                to[:] = levels[top :: y.step, left :: y.step][: len(to), : to.shape[1]]
        return out

    @property
    def _across(self) -> int:
        return -(-self.shape[1] // self.side)

    def _shape_of(self, index: int) -> tuple[int, int]:
        down, across = divmod(index, self._across)
        return min(self.side, self.shape[0] - down * self.side), min(self.side, self.shape[1] - across * self.side)

    def _spans(self, positions: range) -> Iterator[tuple[int, int, slice]]:
        """Yield each tile that some rows or columns fall in, the first one's place in it, and which they are."""
        first = 0
        while first < len(positions):
            tile, within = divmod(positions[first], self.side)
            stop = first - (within - self.side) // positions.step
            yield tile, within, slice(first, stop)
            first = stop


def _save(path: Path, *arrays: np.ndarray) -> None:
    """Write bare bytes through Python's own writes: NumPy's lose the cause when the disk is full."""
    with path.open("wb") as file:
        file.writelines(np.ascontiguousarray(array).data for array in arrays)


def _memory_map(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint8, "r"))
