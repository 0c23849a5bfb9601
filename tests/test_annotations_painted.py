"""Masks and strokes that were painted over something."""

import cv2
import numpy as np
import pytest
from helpers import save

import somseg
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.strokes import read_marks


@pytest.mark.parametrize("on_image", [False, True])
def test_a_mask_in_red_paint(tmp_path, photo, on_image):
    disc = cv2.circle(np.zeros(photo.shape[:2], np.uint8), (150, 100), 60, 1, -1) > 0
    painted = np.where(disc[..., None], np.uint8([255, 0, 0]), photo if on_image else np.uint8(255))
    image = somseg.read_image(save(tmp_path / "a.png", photo), mask=save(tmp_path / "mask.png", painted))
    assert np.array_equal(image.valid, disc)


def test_strokes_on_a_copy_that_became_a_gif_are_refused(tmp_path, photo):
    painted = cv2.line(photo.copy(), (20, 20), (200, 30), (255, 0, 0), 6)
    with pytest.raises(somseg.SomsegError, match="palette has changed"):
        read_marks(save(tmp_path / "a.gif", painted), Grid.from_scene(somseg.Image(photo)))
