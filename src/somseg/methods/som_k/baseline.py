"""Chi's baseline: k-means on the pixels' features, with no map between (2011, section 4.1)."""

import numpy as np

from somseg.core.picture import Picture
from somseg.features.colour import grey_levels
from somseg.methods.small_regions import minimum_area
from somseg.methods.som_k import REGION_SHARE, ClusteringOptions
from somseg.methods.som_k.features import ColourFeatures
from somseg.methods.som_k.selection import choose_k, class_counts
from somseg.regions.labels import joint_counts
from somseg.results.method_result import MethodResult
from somseg.results.steps import Steps
from somseg.som.kmeans import cluster_centres, kmeans
from somseg.som.lattice import Lattice
from somseg.som.nearest import EUCLIDEAN
from somseg.som.training import train_batch

SAMPLE_SIZE = 8192
RESTART_SAMPLES = 256  # Restarts see about so many; Lloyd's passes then refine the best on all of them.
LLOYD_PASSES = 8


def kmeans_of_pixels(picture: Picture, options: ClusteringOptions, seed: int) -> MethodResult:
    """Cluster a sample of pixels for each k, and keep the clustering that the criterion likes best."""
    features = ColourFeatures(picture, options["features"], salient=False)
    sample = features.sample(SAMPLE_SIZE)
    rng = np.random.default_rng(seed)
    counts = class_counts(options["n_classes"], sample.colours)
    centres = {k: _find_centres(sample.planes, k, options["restarts"], rng) for k in counts}
    classes = dict(zip(counts, features.nearest(*map(sample.finder, centres.values())), strict=True))
    greys = grey_levels(picture.rgb)

    def grey_table(k: int) -> np.ndarray:
        return joint_counts(classes[k], greys, (counts[-1] + 1, 256))[1:]

    clusterings = {k: EUCLIDEAN.finder(centres[k])(sample.planes) for k in counts}
    choice = choose_k(options["criterion"], picture, sample.planes.T, clusterings, grey_table, classes.__getitem__)
    k, min_area = choice.chosen, minimum_area(options, picture.area, REGION_SHARE)
    rule = features.classifier(sample.finder(centres[k]), np.arange(len(centres[k])))
    return MethodResult.from_classes(classes[k], min_area, Steps(choice=choice), rule)


def _find_centres(sample: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to k centres, as (k, features), for a (features, N) sample."""
    subset = sample.T[:: sample.shape[1] // RESTART_SAMPLES | 1]
    clusters = kmeans(subset, k, restarts, rng)
    if clusters.max() + 1 < k:  # The subset missed a rare colour.
        subset = sample.T
        clusters = kmeans(subset, k, restarts, rng)
    start = cluster_centres(subset, clusters)
    return train_batch(sample, start, Lattice(len(start)), [0] * LLOYD_PASSES)  # With no neighbourhood, k-means.
