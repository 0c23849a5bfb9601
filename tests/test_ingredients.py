"""Each ingredient of each method, on a picture that comes out wrong without it. Only the public interface is used."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

import somseg

COLOURS = np.array([(230, 60, 20), (30, 110, 160), (60, 160, 60), (220, 220, 90)])


def noisy(values, noise):
    return (values + np.random.default_rng(0).normal(0, noise, values.shape)).clip(0, 255).astype(np.uint8)


def painted(truth, colours, noise=3):
    return noisy(np.asarray(colours)[truth.astype(int)], noise)


def smooth_noise(shape, sigma, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return field / field.std()


def cells(shape, count, seed):
    """Voronoi cells, from 0."""
    y, x = np.indices(shape)
    return np.argmin([np.hypot(y - v, x - u) for v, u in np.random.default_rng(seed).random((count, 2)) * shape], 0)


def mosaic(truth, contrast, seed):
    """A random texture for each label, with a mean colour within `contrast` of grey."""
    rng, image = np.random.default_rng(seed), np.zeros((*truth.shape, 3))
    for label in range(truth.max() + 1):
        grain = rng.normal(size=truth.shape).astype(np.float32)
        grain = cv2.GaussianBlur(grain, (0, 0), rng.uniform(0.5, 3), sigmaY=rng.uniform(0.5, 3))
        mean, grain = rng.uniform(128 - contrast, 128 + contrast, 3), grain / grain.std() * rng.uniform(3, 30)
        image[truth == label] = mean + grain[truth == label][:, None] * rng.uniform(0.6, 1, 3)
    return noisy(image, 2)


def agreement(found, truth):
    """The share of pixels that are right, once labels are paired one to one."""
    table = contingency_matrix(np.ravel(found), np.ravel(truth))
    return table[linear_sum_assignment(-table)].sum() / table.sum()


def colour_error(image, labels):
    return sum(image[labels == each].var(axis=0).sum() * (labels == each).mean() for each in np.unique(labels))


# som-k, som-ks and kmeans


def test_saliency_parts_what_colour_cannot():
    y, x = np.indices((160, 240))
    image = noisy(110 + 120 * ((y % 6 < 2) & (x % 6 < 2) & (x >= 120)), 1)  # The median filter erases these specks.
    assert agreement(somseg.segment(image, "som-ks", n_classes=2).classes, x >= 120) > 0.9
    assert agreement(somseg.segment(image, "som-k", n_classes=2).classes, x >= 120) < 0.7


@pytest.mark.parametrize("method", ["som-k", "kmeans"])
def test_the_median_filter_removes_impulses(method):
    y, x = np.indices((80, 120))
    image = painted((x >= 60) ^ ((y % 5 == 2) & (x % 5 == 2)), COLOURS)
    assert agreement(somseg.segment(image, method, min_area=0).classes, x >= 60) > 0.995


@pytest.mark.parametrize("method", ["som-k", "kmeans"])
def test_unit_variance_lets_a_faint_hue_outweigh_shading(method):
    y, x = np.indices((160, 240))
    image = noisy(60 + 0.8 * y[..., None] + np.array([(9, -3, -9), (-9, 3, 9)])[x // 120], 1)
    assert agreement(somseg.segment(image, method, n_classes=2).classes, x // 120) > 0.98


@pytest.mark.parametrize("method", ["som-k", "kmeans"])
def test_restarts_make_many_classes_steady(photo, method):
    first, *others = (somseg.segment(photo, method, n_classes=6, seed=seed).classes for seed in range(5))
    assert min(agreement(other, first) for other in others) > 0.9


def test_nodes_that_win_no_pixel_join_no_class():
    result = somseg.segment(painted(np.indices((60, 120))[1] // 30, COLOURS), "som-k", n_classes=4)
    [step] = result.steps.maps
    won = np.isin(np.arange(1, 82), step.nodes)
    assert not won.all() and np.array_equal(step.clusters > 0, won)


@pytest.mark.parametrize(("method", "most"), [("som-k", 1100), ("kmeans", 1030)])
def test_training_brings_classes_close_to_their_pixels(flower, method, most):
    classes = somseg.segment(flower, method, n_classes=4, features="rgb", min_area=0).classes
    assert colour_error(flower, classes) < most


def test_specks_are_absorbed():
    y, x = np.indices((160, 240))
    assert somseg.segment(painted((x >= 120) | (np.hypot(y - 50, x - 50) < 3), COLOURS), "som-k").n_regions == 2


# local-histogram


def test_windows_of_counts_part_mixtures_of_the_same_colours():
    y, x = np.indices((60, 120))
    image = painted(((x + 2 * y) % 5 == 0) ^ (x >= 60), COLOURS)
    assert agreement(somseg.segment(image, "local-histogram", n_classes=2).classes, x >= 60) > 0.97


def test_a_radius_that_ends_at_zero_lets_the_palette_fit(photo):
    assert colour_error(photo, somseg.segment(photo, "local-histogram").steps.maps[0].nodes) < 430


def test_no_node_of_a_string_is_left_idle():
    truth = np.indices((80, 320))[1] // 40
    for seed in range(4):
        image = painted(truth, np.random.default_rng(seed).integers(0, 256, (8, 3)))
        assert len(np.unique(somseg.segment(image, "local-histogram").steps.maps[0].nodes)) == 16


@pytest.mark.parametrize("options", [{"normalise": False}, {"distance": "mahalanobis"}, {"training": "sequential"}])
def test_the_options_of_local_histogram_reach_the_map(photo, options):
    usual, other = (somseg.segment(photo, "local-histogram", **each).classes for each in ({}, options))
    assert agreement(other, usual) < 0.999


def test_spare_classes_do_not_trace_borders():
    image = painted(np.indices((60, 80))[1] // 40, COLOURS, 0)
    assert somseg.segment(image, "local-histogram", n_classes=4, keep_frame=True).n_classes == 2


# jseg


def test_peer_groups_keep_impulses_out_of_the_palette_and_like_colours_join():
    y, x = np.indices((200, 200))
    image = painted(np.where((y % 5 == 2) & (x % 5 == 2), 3, x // 100), COLOURS)
    assert len(somseg.segment(image, "jseg").steps.maps[0].prototypes) == 2


def test_smooth_areas_get_the_finer_shades():
    y, x = np.indices((300, 300))
    image = np.where((x < 150)[..., None], noisy(np.full((300, 300, 3), 128), 50), np.uint8(0.8 * y)[..., None])
    assert len(np.unique(somseg.segment(image, "jseg", quantisation_threshold=0).steps.maps[0].nodes[:, 160:])) > 20


def test_a_second_scale_finds_smaller_regions():
    y, x = np.indices((300, 300)) % 100 - 50
    assert somseg.segment(painted(np.hypot(y, x) < 17, COLOURS), "jseg").n_regions == 10


def test_an_uneven_region_is_split_at_a_third_scale():
    y, x = np.indices((300, 300)) - 150
    assert somseg.segment(painted(np.hypot(y, x) < 10, COLOURS), "jseg").n_regions == 2


def test_finer_scales_sharpen_borders():
    truth = cells((256, 256), 4, 0)
    assert agreement(somseg.segment(painted(truth, COLOURS), "jseg").regions, truth) > 0.996


def test_regions_with_like_histograms_merge():
    image = painted(smooth_noise((256, 256), 1.5) > 0, COLOURS)
    assert somseg.segment(image, "jseg").n_regions < somseg.segment(image, "jseg", merge_threshold=0).n_regions / 3


# merge


def mosaic_covering(contrast, n_regions=None):
    truths = [cells((321, 481), 7, seed) for seed in range(6)]
    found = [somseg.segment(mosaic(t, contrast, seed), n_regions=n_regions).regions for seed, t in enumerate(truths)]
    return somseg.metrics.region_scores(found, [[truth + 1] for truth in truths]).covering


def test_the_texture_map_and_the_late_network_part_textures_of_one_colour():
    assert mosaic_covering(0) > 0.5


def test_the_colour_map_parts_faint_colours():
    assert mosaic_covering(15) > 0.9


def test_the_contour_network_rates_borders_above_texture():
    truth = cells((321, 481), 7, 0)
    contours = somseg.segment(mosaic(truth, 15, 0)).steps.planes["Contours"]
    borders = ndimage.morphological_gradient(truth[::2, ::2], 3) > 0
    assert contours[borders].mean() > 4 * contours[~borders].mean()


def test_superpixels_follow_the_contours():
    assert mosaic_covering(0, 7) > 0.69


@pytest.mark.parametrize("shape", [(321, 481), (1300, 1900)])
def test_borders_move_to_the_edges_at_full_size(shape):
    y, x = np.indices(shape) / shape[0] - 0.5
    truth = np.hypot(y, x) < 0.3
    wrong = (somseg.segment(painted(truth, COLOURS)).regions == 2) != truth
    assert wrong.sum() < 0.1 * (truth ^ ndimage.binary_erosion(truth)).sum()


# foreground


def test_contact_with_the_frame_marks_the_background():
    (y, x), overlaps = np.indices((160, 240)), []
    for seed in range(8):
        thing = np.hypot((y - 80) / 40, (x - 80 - 10 * seed) / 50) < 1
        found = somseg.foreground(mosaic(np.where(thing, 6, cells(thing.shape, 6, seed)), 30, seed))
        overlaps.append((found & thing).sum() / (found | thing).sum())
    assert np.mean(overlaps) > 0.6


def test_the_second_network_and_each_cue_shape_the_foreground():
    """The second network, saliency, the five levels, place and the centre's colours were fitted to photos.

    Generated pictures do not show their worth, so this records what they give where the choice is close.
    After a change that is meant, run `make floors` and record the areas again.
    """
    recorded = [20262, 20803, 16597, 22497, 19158, 24529, 18891, 19556, 22318, 22232]
    recorded += [14459, 19065, 13654, 21361, 16839, 16217, 22647, 22372, 17058, 16070]
    areas = [int(somseg.foreground(mosaic(cells((160, 240), 40, seed), 110, seed)).sum()) for seed in range(20)]
    assert np.isclose(areas, recorded, rtol=0.01).sum() >= 16, areas  # Another processor may tip a few.


# Unaided classes


def unaided(images, n_classes=None, **options):
    model = somseg.fit(images, n_classes, **options)
    return [model.classify(image).classes for image in images]


def collection(colours, shifts=(0, 0, 0, 0), gains=(1, 1, 1, 1)):
    """Four images of two classes, each in a light of its own."""
    truths = [(smooth_noise((96, 128), 7, seed) > 0).astype(int) for seed in range(4)]
    return [
        painted(truth, np.array(colours) * gain + shift, 2)
        for truth, shift, gain in zip(truths, shifts, gains, strict=True)
    ], truths


def test_unaided_classes_discount_differences_between_images():
    images, truths = collection([(135, 120, 120), (112, 128, 120)], shifts=(-45, -15, 15, 45))
    assert agreement(unaided(images, 2), truths) > 0.98


def test_even_brightness_undoes_exposure():
    images, truths = collection([100, 130], gains=(0.6, 1, 1.3, 1.7))
    ground = [
        np.vstack([image, *[np.resize(image[t == 0], t.shape)] * 2]) for image, t in zip(images, truths, strict=True)
    ]
    found = unaided(ground, 2, even_brightness=True, scale=1.5, texture=0)  # So that each median is of one class.
    assert agreement([each[:96] for each in found], truths) > 0.98


@pytest.mark.parametrize(("radius", "shading"), [(10, 30), (10, 45)], ids=["far off", "which also needs damped hits"])
def test_a_small_class_outweighs_the_shading_of_a_large_one(radius, shading):
    y, x = np.indices((150, 200))
    truth = (np.hypot(y - 75, x - 100) < radius).astype(int)
    image = noisy(np.array([(120, 120, 120), (170, 100, 100)])[truth] + shading * (x[..., None] / 100 - 1), 2)
    assert agreement(unaided([image], 2, scale=1.5, texture=0), truth) > 0.995


def test_unaided_classes_keep_lines_of_one_pixel():
    y, x = np.indices((150, 200))
    truth = (x > 100) | (y % 25 == 12)
    assert agreement(unaided([painted(truth, [60, 180])], 2, scale=1.5, texture=0), truth) > 0.995


def test_histograms_are_clustered_in_units_of_their_noise():
    truth = cells((256, 256), 5, 3)
    assert agreement(unaided([mosaic(truth, 0, 3)[..., 1]], 5), truth) > 0.91


def test_a_coarse_texture_gets_a_wider_window():
    truth = np.indices((300, 450))[1] // 150
    grains = [smooth_noise(truth.shape, (4 * stretch, 4 / stretch)) for stretch in (1, 1.5, 0.66)]
    assert agreement(unaided([noisy(128 + 40 * np.choose(truth, grains), 1)], 3), truth) > 0.92


def test_distinct_classes_count_even_if_scattered():
    y, x = np.indices((150, 200))
    truth = np.where((y % 25 < 8) & (x % 25 < 8), 2, x // 100)
    assert agreement(unaided([painted(truth, COLOURS)], scale=1.5, texture=0), truth) > 0.98


def test_steady_classes_count_even_if_indistinct():
    truth = cells((256, 256), 5, 3)
    assert agreement(unaided([painted(truth, np.random.default_rng(1).integers(0, 256, (5, 3)), 4)]), truth) > 0.95


# Taught classes


def marks_on(truth):
    """100 pixels of each class."""
    rng, marks = np.random.default_rng(0), np.zeros(truth.size, int)
    for label in range(truth.max() + 1):
        marks[rng.choice(np.flatnonzero(truth == label), 100)] = label + 1
    return marks.reshape(truth.shape)


def taught_on(image, truth):
    return somseg.fit([image], scribbles=[marks_on(truth)]).classify(image).classes - 1


def test_taught_classes_discount_differences_between_images():
    images, truths = collection([(168, 160, 160), (112, 128, 120)], shifts=(-45, -15, 15, 45))
    model = somseg.fit(images, scribbles=[None, marks_on(truths[1]), None, None])
    assert (model.classify(images[3]).classes == truths[3] + 1).mean() > 0.99


def test_priors_keep_a_rare_class_rare():
    truth = (smooth_noise((160, 200), 1.5) > 1.5).astype(int)
    assert taught_on(painted(truth, [120, 135], 25), truth).mean() < 1.75 * truth.mean()


def test_taught_classes_see_a_pixels_own_colour():
    truth = np.random.default_rng(0).integers(0, 2, (100, 130))
    image = painted(truth, [80, 170])
    assert (taught_on(image, truth) == truth).mean() > 0.99


def test_wide_windows_see_through_noise():
    truth = np.indices((200, 300))[1] // 150
    assert (taught_on(painted(truth, [120, 124], 30), truth) == truth).mean() > 0.96


def test_taught_classes_see_texture():
    y, x = np.indices((200, 300))
    truth = x // 150
    assert (taught_on(noisy(128 + 60 * np.sin(np.where(truth, x, y)), 5), truth) == truth).mean() > 0.99


def test_histograms_let_a_class_lie_between_two_shades_of_another():
    shades = np.indices((120, 240))[1] // 20 % 3
    assert (taught_on(painted(shades, [70, 128, 186]), shades % 2) == shades % 2).mean() > 0.94
