"""Each hand-written routine beside the library call that would replace it. It needs no data:

python -m benchmarks . by_hand
"""

# ruff: noqa: E731

import csv
import io
import json
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pyproj
import rasterio.features
from scipy import ndimage
from scipy.cluster.vq import vq
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree
from skimage.measure import label, regionprops_table
from skimage.morphology import thin
from sklearn.cluster import KMeans
from sklearn.metrics import davies_bouldin_score

import somseg
from benchmarks.common import race, show
from somseg.core.image import Georeference
from somseg.core.picture import fill_masked
from somseg.features.colour import colour_planes, grey_levels
from somseg.features.histograms import smooth_histograms
from somseg.features.texture import gradient_sizes
from somseg.io.exports.text import polygon_texts
from somseg.io.samples import sample_photos
from somseg.io.writers.csv_text import csv_rows
from somseg.metrics.boundaries import boundary_map
from somseg.metrics.matching import Matcher
from somseg.regions.connect import Runs
from somseg.regions.geodesy import ground_areas, lon_lat
from somseg.regions.labels import joint_counts, look_up
from somseg.regions.measure import measure
from somseg.regions.outlines import outlines
from somseg.regions.thinning import thin_lines
from somseg.som.distinct import distinct_samples
from somseg.som.kmeans import cluster_centres, kmeans
from somseg.som.nearest import EUCLIDEAN

SCRIPT = """import numba, somseg.core.kernels.jit as jit
@{}
def twice(x): return 2 * x
twice(1)
"""


def run(data):
    photo = somseg.read_image(sample_photos()[0]).pixels
    result = somseg.segment(photo, "local-histogram", window=1, n_classes=6, min_area=4)
    title = f"By hand, on a {photo.shape[1]} x {photo.shape[0]} photo with {result.n_regions:,} regions"
    with tempfile.TemporaryDirectory() as name:
        jobs = *clustering(photo), *filters(photo), *regions(photo, result), *text(result), start_up(Path(name))
        show(title, ["job", "library call", "somseg, ms", "library, ms", "gain"], [row(*job) for job in jobs])
    show("Worst error in a pixel's area", ["pixel, m", "somseg", "pyproj.Geod"], map(area_errors, (0.01, 0.1, 1, 10)))
    show("k-means of 81 prototypes: mean excess error", ["somseg", "cv2.kmeans"], [kmeans_errors(photo)])


def row(job, ours, library, theirs):
    mine, other = race({"ours": lambda _: ours(), "theirs": lambda _: theirs()}, [None]).values()
    return [job, library, f"{1e3 * mine:.2f}", f"{1e3 * other:.2f}", f"{other / mine:.1f}x"]


def clustering(photo):
    """Yield (job, somseg's call, the library's name, its call), as the functions below do."""
    planes = colour_planes(photo, "luv")
    pixels, rng = np.ascontiguousarray(planes.T), np.random.default_rng(0)
    nodes = somseg.SOM().fit(pixels).prototypes_.astype(np.float32)
    labels = kmeans(nodes, 6, 10, rng)
    yield "nearest of 81 prototypes", lambda: EUCLIDEAN.finder(nodes)(planes), "SciPy vq", lambda: vq(pixels, nodes)
    ours = lambda: kmeans(nodes, 6, 10, rng)
    yield "k-means of 81 prototypes", ours, "scikit-learn KMeans", lambda: KMeans(6, n_init=10).fit(nodes)
    yield "the same", ours, "cv2.kmeans", lambda: opencv_kmeans(nodes, 6)
    keys = pixels.view("V12")
    yield "distinct samples", lambda: distinct_samples(planes), "np.unique", lambda: np.unique(keys, True, True)
    ours = lambda: somseg.metrics.davies_bouldin(nodes, labels)
    yield "Davies-Bouldin", ours, "scikit-learn", lambda: davies_bouldin_score(nodes, labels)


def opencv_kmeans(points, k):
    stop = cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 100, 0
    return cv2.kmeans(points, k, None, stop, 10, cv2.KMEANS_PP_CENTERS)[1].ravel()


def kmeans_errors(photo):
    """Return how far each stops above the best squared error seen, over k from 2 to 9 and 20 starts."""
    nodes = somseg.SOM().fit(colour_planes(photo, "luv").T).prototypes_.astype(np.float32)
    rng = np.random.default_rng(0)

    def error(labels):
        return np.square(nodes - cluster_centres(nodes, labels)[labels]).sum()

    ways = lambda k: kmeans(nodes, k, 10, rng), lambda k: opencv_kmeans(nodes, k)
    errors = np.array([[[error(way(k)) for k in range(2, 10)] for _ in range(20)] for way in ways])
    return [f"{excess:.2%}" for excess in (errors / errors.min(axis=(0, 1)) - 1).mean(axis=(1, 2))]


def filters(photo):
    mask = np.hypot(*(np.indices(photo.shape[:2]) - 200)) < 190
    lab = colour_planes(photo, "lab").reshape(3, *mask.shape)
    cells, taps = np.random.default_rng(0).random((107, 160, 32), np.float32), np.array([0.25, 0.5, 0.25])

    def nearest_valid():
        return photo[*ndimage.distance_transform_cdt(~mask, "taxicab", return_distances=False, return_indices=True)]

    def sobel():
        light, a, b = (cv2.magnitude(*(cv2.Sobel(p, -1, x, 1 - x, ksize=1) for x in (0, 1))) for p in lab)
        return light, cv2.magnitude(a, b)

    yield "filling masked pixels", lambda: fill_masked(photo, mask), "SciPy distance_transform_cdt", nearest_valid
    yield "grey levels", lambda: grey_levels(photo), "cv2.transform", lambda: cv2.transform(photo, np.ones((1, 3)) / 3)
    yield "gradients", lambda: gradient_sizes(lab, np.empty_like(lab[:2])), "cv2.Sobel", sobel
    ours = lambda: smooth_histograms(cells)
    yield "blurring histograms", ours, "cv2.sepFilter2D", lambda: cv2.sepFilter2D(cells, -1, taps, taps)


def regions(photo, result):
    labels, classes, count, table = result.regions, result.classes, result.n_regions, result.region_classes
    runs, borders = Runs.from_labels(labels), classes != np.roll(classes, 1, 0)
    found, human = (boundary_map(somseg.segment(photo, n_regions=n).regions) for n in (50, 20))
    human, columns = np.roll(human, 2, 0), ("area", "centroid", "bbox", "intensity_mean")

    def connect():
        runs = Runs.from_labels(classes)
        return runs.paint(runs.connected()[0])

    def match():
        ours, theirs = KDTree(np.argwhere(found)), KDTree(np.argwhere(human))
        near = ours.sparse_distance_matrix(theirs, 6, output_type="ndarray")
        a, b, sink = np.arange(ours.n) + 1, np.arange(theirs.n) + ours.n + 1, ours.n + theirs.n + 1
        edges = np.hstack([[0 * a, a], [a[near["i"]], b[near["j"]]], [b, 0 * b + sink]]).astype(np.int32)
        return maximum_flow(csr_array((np.ones_like(edges[0]), edges), (sink + 1, sink + 1)), 0, sink)

    yield "connected regions", connect, "scikit-image label", lambda: label(classes, connectivity=1)
    ours = lambda: measure(labels, count, photo)
    yield "measuring regions", ours, "scikit-image regionprops", lambda: regionprops_table(labels, photo, columns)
    yield "outlines", lambda: list(outlines(runs)), "rasterio shapes", lambda: list(rasterio.features.shapes(labels))
    yield "thinning", lambda: thin_lines(borders), "scikit-image thin", lambda: thin(borders)
    yield "matching borders", lambda: Matcher(found, 6).match(human), "SciPy maximum_flow", match
    yield "relabelling", lambda: look_up(table, labels), "np.take", lambda: table.take(labels)
    grey = grey_levels(photo)
    ours = lambda: joint_counts(classes, grey, (7, 256))
    yield "joint histogram", ours, "np.bincount", lambda: np.bincount((classes * 256 + grey).ravel())
    place = equal_area_place(1)
    yield "areas of 289 pixels", lambda: pixel_areas(place), "pyproj.Geod", lambda: geod_areas(place)


def text(result):
    table, batches = result.table(), list(outlines(Runs.from_labels(result.regions)))

    def write_csv():
        csv.writer(io.StringIO()).writerows(zip(*(column.tolist() for column in table.values()), strict=True))

    def write_rings():
        return [list(polygon_texts(batch, ("[[", "],[", "]]"))) for batch in batches]

    def dump_rings():
        return [json.dumps(each.points[a:b].tolist()) for each in batches for a, b in pairwise(each.first_point)]

    yield "printing the table", lambda: list(csv_rows(table)), "csv.writer", write_csv
    yield "printing polygons", write_rings, "json.dumps", dump_rings


def start_up(folder):
    def script(name, decorator):
        (folder / name).write_text(SCRIPT.format(decorator))
        return lambda: subprocess.run([sys.executable, folder / name], check=True)

    ours, theirs = script("ours.py", "jit.kernel"), script("theirs.py", "numba.njit(cache=True)")
    return "a process that loads one cached kernel", ours, "Numba's cache", theirs


def equal_area_place(metres):
    """Return a place in Europe on which every pixel's area is exactly `metres` squared."""
    return Georeference(pyproj.CRS(3035).to_wkt(), (metres, 0, 4e6, 0, -metres, 3e6))


def pixel_areas(place):
    return ground_areas(place, np.arange(1, 290).reshape(17, 17), 289)


def geod_areas(place):
    y, x = np.indices((17, 17)).reshape(2, -1, 1)
    corners, geod = lon_lat(place, np.add(x, [0, 1, 1, 0]), np.add(y, [0, 0, 1, 1])), pyproj.Geod(ellps="WGS84")
    return np.abs([geod.polygon_area_perimeter(lon, lat)[0] for lon, lat in zip(*corners, strict=True)])


def area_errors(metres):
    place = equal_area_place(metres)
    return [f"{metres:g}", *(f"{np.abs(f(place) / metres**2 - 1).max():.1e}" for f in (pixel_areas, geod_areas))]
