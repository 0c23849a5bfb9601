"""The tables of a tiled image, made one row of tiles at a time."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from somseg.core.atomic import atomic_path
from somseg.core.image import Image
from somseg.io.writers.csv_text import CsvParts, csv_rows
from somseg.regions.measure import Measures
from somseg.results import tables
from somseg.results.legend import Legend
from somseg.tiled.engine import TileExecutor
from somseg.tiled.pieces import JoinedRegions
from somseg.tiled.plan import TilePlan
from somseg.tiled.store import TileStore


@dataclass(frozen=True, eq=False)
class KeyedMeasures:
    """Measures under keys, which are regions or classes and may repeat."""

    keys: np.ndarray
    measures: Measures
    ground: np.ndarray | None

    @classmethod
    def sum_by_key(cls, parts: list["KeyedMeasures"]) -> "KeyedMeasures":
        keys, groups = np.unique(np.concatenate([each.keys for each in parts]), return_inverse=True)
        columns = zip(*(vars(each.measures).values() for each in parts), strict=True)
        measures = Measures(*map(np.concatenate, columns)).grouped(groups, len(keys))
        grounds = [each.ground for each in parts if each.ground is not None]
        return cls(keys, measures, np.bincount(groups, np.concatenate(grounds), len(keys)) if grounds else None)

    def within(self, first: int, stop: int) -> "KeyedMeasures":
        kept = (first <= self.keys) & (self.keys < stop)
        measures = Measures(*(column[kept] for column in vars(self.measures).values()))
        return KeyedMeasures(self.keys[kept], measures, None if self.ground is None else self.ground[kept])


def write_tables(
    store: TileStore,
    plan: TilePlan,
    joined: JoinedRegions,
    legend: Legend,
    part: Image,
    name: str,
    engine: TileExecutor,
) -> tuple[CsvParts, tables.Table]:
    """The rows of regions.csv as files, and the class table. `part` is any window, for its bands and pixel size."""
    bands = [range(first, first + plan.across) for first in range(0, len(plan.tiles), plan.across)]
    # Regions are in raster order, so those that begin in one row of tiles have consecutive numbers.
    greatest = [max(joined.of_tile(index).max() for index in band) for band in bands]
    firsts = np.append(0, np.maximum.accumulate(greatest)) + 1
    jobs = [(index, int(first)) for band, first in zip(bands, firsts, strict=False) for index in band]
    surveyed = [each for each in engine.map(partial(_survey, store), jobs, "Measuring") if each]
    classes, carried = (KeyedMeasures.sum_by_key(list(each)) for each in zip(*surveyed, strict=True))
    total = int(classes.measures.areas.sum())

    spans = zip(bands, firsts.tolist(), firsts[1:].tolist(), strict=False)
    band_jobs = [(band, a, joined.region_classes[a:b], carried.within(a, b)) for band, a, b in spans if b > a]
    written = engine.map(partial(_write_band, store, part, name, total), band_jobs, "Writing tables")
    regions = CsvParts(written[0][0], [path for _, path in written], len(joined.region_classes) - 1)
    table = tables.class_table(classes.measures, np.append(0, classes.keys), classes.ground, part, legend)
    table["regions"] = np.bincount(joined.region_classes, minlength=len(legend.colours))[table["class"]]
    return regions, table


def _survey(store: TileStore, job: tuple[int, int]) -> tuple[KeyedMeasures, KeyedMeasures] | None:
    """A tile's share of each class, and of each region that began in a row of tiles above."""
    index, first = job
    if not (measured := store.measures(index)):
        return None
    classes, regions = (KeyedMeasures(store.table(index, name)[1:], *measured) for name in ("classes", "regions"))
    return KeyedMeasures.sum_by_key([classes]), KeyedMeasures.sum_by_key([regions.within(1, first)])


def _write_band(store: TileStore, part: Image, name: str, total: int, job: tuple[Any, ...]) -> tuple[list[str], Any]:
    band, first, classes, carried = job
    own = [
        KeyedMeasures(store.table(index, "regions")[1:], *found) for index in band if (found := store.measures(index))
    ]
    rows = KeyedMeasures.sum_by_key([carried, *(each.within(first, first + len(classes)) for each in own)])
    table = tables.region_table(rows.measures, np.append(0, classes), rows.ground, part)
    table |= {"region": rows.keys, "area_share": rows.measures.areas / total}
    with atomic_path(path := store.folder / f"rows-{first}.csv") as partial_path, partial_path.open("wb") as file:
        file.writelines(csv_rows(table, name))
    return list(table), path
