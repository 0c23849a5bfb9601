"""Chi's baseline: k-means on the pixels' features, with no map between (2011, section 4.1)."""

import numpy as np

from somseg.core.picture import Picture
from somseg.features.colour import grey_levels
from somseg.methods.small_regions import minimum_area
from somseg.methods.som_k import REGION_SHARE, ClusteringOptions
from somseg.methods.som_k.features import ColourFeatures
from somseg.methods.som_k.selection import best_of, class_counts, scores
from somseg.metrics.indices import entropy_index_of_table
from somseg.regions.labels import joint_counts
from somseg.results.method_result import MethodResult
from somseg.results.steps import Choice, Steps
from somseg.som.kmeans import cluster_centres, kmeans
from somseg.som.lattice import Lattice
from somseg.som.nearest import EUCLIDEAN
from somseg.som.training import train_batch

SAMPLE_SIZE = 8192
RESTART_SAMPLES = 256  # Restarts see about so many; Lloyd's passes then refine the best on all of them.
LLOYD_PASSES = 8


def kmeans_of_pixels(picture: Picture, options: ClusteringOptions, seed: int) -> MethodResult:
    features = ColourFeatures(picture, options["features"], salient=False)
    sample = features.sample(SAMPLE_SIZE)
    rng = np.random.default_rng(seed)
    counts = class_counts(options["n_classes"], sample.colours)
    centres = [_centres(sample.planes, k, options["restarts"], rng) for k in counts]
    class_images, greys = features.nearest(*map(sample.finder, centres)), grey_levels(picture.rgb)

    def entropy(candidate: int) -> float:
        return entropy_index_of_table(joint_counts(class_images[candidate], greys, (counts[-1] + 1, 256))[1:])

    clusterings = [EUCLIDEAN.finder(each)(sample.planes) for each in centres]
    values = scores(options["criterion"], picture, sample.planes.T, clusterings, entropy, class_images.__getitem__)
    best = best_of(options["criterion"], values)
    steps = Steps(choice=Choice(options["criterion"], dict(zip(counts, values, strict=True)), counts[best]))
    rule = features.rule(sample.finder(centres[best]), np.arange(len(centres[best])))
    return MethodResult.from_classes(class_images[best], minimum_area(options, picture.area, REGION_SHARE), steps, rule)


def _centres(sample: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    few = sample.T[:: sample.shape[1] // RESTART_SAMPLES | 1]
    clusters = kmeans(few, k, restarts, rng)
    if clusters.max() + 1 < k:  # The few missed a rare colour.
        few = sample.T
        clusters = kmeans(few, k, restarts, rng)
    start = cluster_centres(few, clusters)
    return train_batch(sample, start, Lattice(len(start)), [0] * LLOYD_PASSES)  # With no neighbourhood, k-means.
