"""Ground areas, against closed formulas and equal-area projections."""

import numpy as np
import pytest
from rasterio.crs import CRS

from somseg.core.image import Georeference
from somseg.regions.geodesy import ground_areas, ground_pixel_size, lon_lat

A, E = 6378137.0, 0.0818191908426


def place(crs, *transform):
    return Georeference(CRS.from_user_input(crs).to_wkt(), transform)


def zone(south, north, degrees_wide):
    s = np.sin(np.radians([south, north]))
    return np.diff(s / (1 - (E * s) ** 2) + np.arctanh(E * s) / E)[0] * A**2 * (1 - E**2) * np.radians(degrees_wide) / 2


def total(where, shape):
    return ground_areas(where, np.ones(shape, np.uint8), 1)[0]


@pytest.mark.parametrize(("west", "step", "side"), [(10, 1e-7, 40), (179, 0.001, 1500), (-20, 1, 60), (0, 0.1, 2)])
def test_degrees(west, step, side):
    labels = np.ones((side, side), np.int32)
    labels[side // 2 :] = 3
    middle, south, wide = 70 - step * side / 2, 70 - step * side, step * side
    expected = [zone(middle, 70, wide), 0, zone(south, middle, wide), 0]
    assert ground_areas(place(4326, step, 0, west, 0, -step, 70), labels, 4) == pytest.approx(expected, rel=1e-4)


def test_whole_earth():
    assert total(place(4326, 2, 0, -180, 0, -2, 90), (90, 180)) == pytest.approx(5.10065622e14, rel=1e-4)


@pytest.mark.parametrize("west", [0, np.pi * A - 5e4])
def test_web_mercator(west):
    south, north = np.degrees(np.arctan(np.sinh(np.array([8.3e6, 8.4e6]) / A)))
    expected = zone(south, north, np.degrees(1e5 / A))
    assert total(place(3857, 1e3, 0, west, 0, -1e3, 8.4e6), (100, 100)) == pytest.approx(expected, rel=1e-5)


def test_rotated_feet_around_a_pole():
    where = place("+proj=laea +lat_0=90 +datum=WGS84 +units=ft", 800, 600, -35000, 600, -800, 5000)
    assert total(where, (50, 50)) == pytest.approx(2500 * 304.8**2, rel=1e-5)
    assert ground_pixel_size(where, (50, 50)) == pytest.approx((304.8, 304.8), rel=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 1)])
def test_thin_images(shape):
    assert total(place(3035, 10, 0, 4e6, 0, -10, 3e6), shape) == pytest.approx(100 * max(shape), rel=1e-5)


def test_geostationary_corners_are_off_the_earth(capfd):
    where = place("+proj=geos +h=35785831 +datum=WGS84", 22e3, 0, -5.5e6, 0, -22e3, 5.5e6)
    labels = np.ones((500, 500), np.uint8)
    labels[:20, :20] = 2
    disc, corner = ground_areas(where, labels, 2)
    cap = 2 * np.pi * 6371e3**2 * (1 - A / (A + 35785831))
    assert corner == 0
    assert 0.9 * cap < disc < cap  # Pixels that straddle the limb have no area.
    assert np.isfinite(lon_lat(where, np.array([0, 250]), np.array([0, 250]))[0]).tolist() == [False, True]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("crs", ["", 'LOCAL_CS["site",UNIT["metre",1]]', "+proj=eqc +R=3396190"])
def test_no_place_on_earth(crs):
    where = Georeference(crs and CRS.from_user_input(crs).to_wkt(), (1, 0, 0, 0, -1, 0))
    assert ground_areas(where, np.ones((2, 2), np.uint8), 1) is None
    assert ground_pixel_size(where, (2, 2)) is None
