"""A method's steps, drawn as the papers' figures draw them."""

from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image, ImageDraw

from somseg.core.picture import Picture
from somseg.regions.measure import measure
from somseg.results import charts
from somseg.results.colours import label_colours
from somseg.results.pictures import as_colours, grey_out_masked, paint_labels
from somseg.results.steps import MapStep, Steps
from somseg.som.lattice import Lattice
from somseg.som.quality import u_matrix

_EMPTY_NODE_GREY = 235


def explain(picture: Picture, steps: Steps, result: np.ndarray) -> np.ndarray:
    """Return an RGB grid of panels: the picture, each step, and `result`, an RGB image of the outcome."""
    panels = [("Image", grey_out_masked(picture))]
    panels += [(title, _heat_map(plane)) for title, plane in steps.planes.items()]
    for step in steps.maps:
        panels += _map_panels(picture, step)
    if choice := steps.choice:
        curve = {choice.criterion: (list(choice.scores), list(choice.scores.values()))}
        panels.append((f"Index against k: {choice.chosen} chosen", charts.chart(curve, "classes (k)")))
    return charts.sheet([*panels, ("Result", result)])


def _map_panels(picture: Picture, step: MapStep) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the (title, RGB image) panels of one map."""
    lattice = step.lattice
    nodes = np.zeros(picture.shape, np.int32)
    nodes[step.box] = cv2.resize(step.nodes, nodes[step.box].shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if picture.mask is not None:
        nodes *= picture.mask
    measures = measure(nodes, lattice.size, picture.rgb)
    hits = measures.areas
    colours = np.where(hits[:, None] > 0, measures.means.round(), _EMPTY_NODE_GREY).astype(np.uint8)
    yield f"{step.title}: prototypes, as their pixels' mean", _draw_lattice(lattice, colours)
    yield f"{step.title}: hits", _draw_lattice(lattice, np.full((lattice.size, 3), 60), np.sqrt(hits / hits.max()))
    distances = u_matrix(step.prototypes, lattice)
    yield f"{step.title}: U-matrix", _heat_map(distances.T if lattice.columns == 1 else distances)
    if step.clusters is not None:
        clusters = label_colours(int(step.clusters.max()))[step.clusters]
        yield f"{step.title}: clusters", _draw_lattice(lattice, clusters, np.sign(step.clusters))
    yield f"{step.title}: each pixel's prototype", paint_labels(nodes, as_colours(colours))


def _draw_lattice(lattice: Lattice, colours: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """Draw a cell in each node's colour, shrunk by its entry of `sizes` (0 to 1). A 1-D map lies on its side."""
    positions = lattice.positions()[:, :: -1 if lattice.columns == 1 else 1]
    hexagons = lattice.topology == "hexagonal" and lattice.columns > 1
    unit = 2 * min(np.array(charts.PANEL) / (positions.max(axis=0) + 1.2))  # Drawn double, for smooth edges.
    width, height = ((positions.max(axis=0) + 1.2) * unit).astype(int) + 1
    page = Image.new("RGB", (int(width), int(height)), "white")
    draw = ImageDraw.Draw(page)
    corners, radius, turn = (6, unit / 3**0.5, 30) if hexagons else (4, unit / 2**0.5, 0)
    for node, (x, y) in enumerate((positions + 0.6) * unit):
        draw.regular_polygon((x, y, radius), corners, turn, outline=(200, 200, 200))
        if (share := 1 if sizes is None else float(sizes[node])) > 0:
            draw.regular_polygon((x, y, radius * share), corners, turn, fill=tuple(colours[node]))
    return np.array(page)


def _heat_map(plane: np.ndarray) -> np.ndarray:
    levels = cv2.convertScaleAbs(plane, alpha=255 / (float(plane.max()) or 1))
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
