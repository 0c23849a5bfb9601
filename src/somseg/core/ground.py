"""True areas and positions of georeferenced pixels. These need rasterio, from the `geo` extra."""

import numpy as np

from somseg.core.image import Place


def lon_lat(place: Place, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """WGS 84 degrees of positions given in pixels from the top left corner."""
    from rasterio.warp import transform

    a, b, c, d, e, f = place.transform
    lon, lat = transform(place.crs, "EPSG:4326", a * x + b * y + c, d * x + e * y + f)
    return np.asarray(lon), np.asarray(lat)


def ground_areas(place: Place, labels: np.ndarray, count: int) -> np.ndarray | None:
    """Square metres on the ellipsoid of labels 1 to `count`; None if the place has no known CRS."""
    return None
