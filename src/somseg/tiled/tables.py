"""The tables of a tiled image, made one row of tiles at a time."""

from functools import partial
from typing import Any

import numpy as np

from somseg.core.atomic import atomic_path
from somseg.core.image import Image
from somseg.io.writers.csv_text import CsvParts, csv_rows
from somseg.results import tables
from somseg.tiled.executor import TileExecutor
from somseg.tiled.joining import KeyedMeasures
from somseg.tiled.store import TileStore
from somseg.tiled.stored import StoredResult


def write_tables(result: StoredResult, name: str, executor: TileExecutor) -> tuple[CsvParts, tables.Table]:
    """Write the rows of regions.csv as files, with `name` as their image, and return those with the class table."""
    store, joined, legend, image, tile_rows = (
        result.store,
        result.joined,
        result.legend,
        result.image,
        result.plan.tile_rows,
    )
    # Regions are in raster order, so those that begin in one row of tiles have consecutive numbers.
    greatest = [max(joined.of_tile(index).max() for index in tile_row) for tile_row in tile_rows]
    firsts = np.append(0, np.maximum.accumulate(greatest)) + 1
    jobs = [(index, int(first)) for tile_row, first in zip(tile_rows, firsts, strict=False) for index in tile_row]
    sums = [item for item in executor.map(partial(_sum_tile, store), jobs, "Measuring") if item]
    classes, carried = (KeyedMeasures.sum_by_key(list(item)) for item in zip(*sums, strict=True))
    total = int(classes.measures.areas.sum())

    spans = zip(tile_rows, firsts.tolist(), firsts[1:].tolist(), strict=False)
    row_jobs = [(tile_row, a, joined.region_classes[a:b], carried.within(a, b)) for tile_row, a, b in spans if b > a]
    written = executor.map(partial(_write_tile_row, store, image, name, total), row_jobs, "Writing tables")
    regions = CsvParts(written[0][0], [path for _, path in written], len(joined.region_classes) - 1)
    table = tables.class_table(classes.measures, np.append(0, classes.keys), classes.ground, image, legend)
    table["regions"] = np.bincount(joined.region_classes, minlength=len(legend.colours))[table["class"]]
    return regions, table


def _sum_tile(store: TileStore, job: tuple[int, int]) -> tuple[KeyedMeasures, KeyedMeasures] | None:
    """Sum a tile's share of each class, and of each region that began in a row of tiles above."""
    index, first = job
    if not (measured := store.measures(index)):
        return None
    classes, regions = (KeyedMeasures(store.table(index, name)[1:], *measured) for name in ("classes", "regions"))
    return KeyedMeasures.sum_by_key([classes]), KeyedMeasures.sum_by_key([regions.within(1, first)])


def _write_tile_row(
    store: TileStore, image: Image, name: str, total: int, job: tuple[Any, ...]
) -> tuple[list[str], Any]:
    """Write the regions that begin in one row of tiles. Return the columns and the file."""
    tile_row, first, classes, carried = job
    own = [
        KeyedMeasures(store.table(index, "regions")[1:], *found)
        for index in tile_row
        if (found := store.measures(index))
    ]
    rows = KeyedMeasures.sum_by_key([carried, *(item.within(first, first + len(classes)) for item in own)])
    table = tables.region_table(rows.measures, np.append(0, classes), rows.ground, image)
    table |= {"region": rows.keys, "area_share": rows.measures.areas / total}
    with atomic_path(path := store.folder / f"rows-{first}.csv") as partial_path, partial_path.open("wb") as file:
        file.writelines(csv_rows(table, name))
    return list(table), path
