"""Write an evaluation as tables and plots."""

from pathlib import Path

import numpy as np

from somseg.batch.evaluation.run import Evaluation
from somseg.batch.evaluation.scores import level_counts
from somseg.core.atomic import write_bytes
from somseg.io.writers.csv_text import csv_line, csv_rows
from somseg.io.writers.rasters import write_raster
from somseg.metrics.boundaries import BoundaryScores
from somseg.results.charts import chart, sheet

OUTPUTS = ("summary.csv", "scores.csv", "plots.png")
_PLOTTED = {"covering": "Covering", "boundary_f": "Boundary F", "entropy": "Entropy index (lower is better)"}
_SIZE = 640, 400


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    """Write the files `OUTPUTS` into a folder."""
    by_image = evaluation.by_image()
    for name, table in ("summary.csv", evaluation.summary()), ("scores.csv", by_image):
        write_bytes(folder / name, b"".join([csv_line(table), *csv_rows(table)]))
    panels = []
    for column, title in _PLOTTED.items():
        if column in by_image:
            series = {name: by_image[column][by_image["method"] == name] for name in evaluation.scores}
            dots = {name: (range(1, len(values) + 1), values) for name, values in series.items()}
            panels.append((title, chart(dots, "image", lines=False, size=_SIZE)))
    if "boundary_f" in by_image:
        panels.append(("Boundary precision against recall", chart(_curves(evaluation), "recall", size=_SIZE)))
    write_raster(folder / "plots.png", sheet(panels, 2, _SIZE))


def _curves(evaluation: Evaluation) -> dict[str, tuple[list[float], list[float]]]:
    """Return each method's boundary recalls and precisions, with a point for each setting."""
    curves = {}
    for name, images in evaluation.scores.items():
        counts = level_counts(images)
        settings = np.array([[image.boundaries] for image in images]) if counts is None else counts
        points = [BoundaryScores.from_counts(total) for total in settings.sum(axis=0) if total[1]]
        curves[name] = [point.recall for point in points], [point.precision for point in points]
    return curves
