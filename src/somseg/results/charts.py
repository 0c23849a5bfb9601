"""Small charts and grids of titled panels, drawn with Pillow."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from somseg.results.colours import label_colours

PANEL = 400, 300
_INK, _GRID = (40, 40, 40), (225, 225, 225)
_TITLE_HEIGHT, _GAP = 26, 12


def _font(size: int = 13) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def sheet(panels: Sequence[tuple[str, np.ndarray]], columns: int = 4, cell: tuple[int, int] = PANEL) -> np.ndarray:
    """Lay out (title, RGB image) panels in a grid, each scaled to fit a (width, height) cell; return the RGB page."""
    columns = min(columns, len(panels))
    step_x, step_y = cell[0] + _GAP, cell[1] + _TITLE_HEIGHT + _GAP
    page = Image.new("RGB", (columns * step_x + _GAP, -(-len(panels) // columns) * step_y + _GAP), "white")
    draw = ImageDraw.Draw(page)
    for number, (title, pixels) in enumerate(panels):
        left, top = _GAP + number % columns * step_x, _GAP + number // columns * step_y
        draw.text((left, top), title, _INK, _font(15))
        scale = min(cell[0] / pixels.shape[1], cell[1] / pixels.shape[0])
        size = max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1)
        resampling = Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BOX
        page.paste(Image.fromarray(pixels).resize(size, resampling), (left, top + _TITLE_HEIGHT))
    return np.array(page)


def chart(
    series: Mapping[str, tuple[Any, Any]], x_label: str, lines: bool = True, size: tuple[int, int] = PANEL
) -> np.ndarray:
    """Plot named series of (xs, ys) as dots, joined if `lines`; return an RGB image of `size`, (width, height)."""
    page = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(page)
    left, top, right, bottom = 58, min(12 + 16 * len(series), size[1] // 2), size[0] - 16, size[1] - 42
    x_ticks, y_ticks = (_ticks(np.concatenate([values[axis] for values in series.values()])) for axis in (0, 1))

    def to_pixels(x: float, y: float) -> tuple[float, float]:
        return np.interp(x, x_ticks[[0, -1]], [left, right]), np.interp(y, y_ticks[[0, -1]], [bottom, top])

    for x in x_ticks:
        draw.line([to_pixels(x, y_ticks[0]), to_pixels(x, y_ticks[-1])], _GRID)
        draw.text((to_pixels(x, 0)[0], bottom + 6), f"{x:.4g}", _INK, _font(), "mt")
    for y in y_ticks:
        draw.line([to_pixels(x_ticks[0], y), to_pixels(x_ticks[-1], y)], _GRID)
        draw.text((left - 6, to_pixels(0, y)[1]), f"{y:.4g}", _INK, _font(), "rm")
    draw.text(((left + right) / 2, size[1] - 4), x_label, _INK, _font(), "mb")
    for row, (name, (xs, ys)) in enumerate(series.items()):
        colour = tuple(label_colours(len(series))[row + 1])
        points = [to_pixels(x, y) for x, y in zip(xs, ys, strict=True) if np.isfinite(y)]
        if lines and len(points) > 1:
            draw.line(points, colour, 2)
        for point in [*points, (left, 10 + 16 * row)]:
            draw.circle(point, 3.5, colour)
        draw.text((left + 9, 10 + 16 * row), name.encode(errors="replace").decode(), _INK, _font(), "lm")
    return np.array(page)


def _ticks(values: np.ndarray) -> np.ndarray:
    """Return evenly spaced round numbers that enclose the values."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    if high - low <= 1e-9 * abs(high):
        low, high = low - 1, high + 1
    rough = (high - low) / 8
    step = next(s for s in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if s >= rough)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
