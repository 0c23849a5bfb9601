"""A test picture, and the check that a file reads as it, whole and in a window."""

import numpy as np
import tifffile

from somseg import read_image
from somseg.io.scenes import FileScene

Y, X = np.mgrid[:150, :200]
RGB = np.dstack([X + 20, Y + 50, 240 - X]).astype(np.uint8)


def assert_reads_as(path, pixels, valid=True, error=0, **options):
    image, scene = read_image(path, **options), FileScene.open(path, **options)
    assert image.pixels.shape == pixels.shape
    assert (image.valid == valid).all()
    assert np.abs(image.pixels[image.valid].astype(float) - pixels[image.valid]).mean() <= error
    box = slice(1, len(pixels)), slice(7, pixels.shape[1] - 1)
    window = scene.window(*box)
    assert np.array_equal(window.pixels, image.pixels[box], equal_nan=True)
    assert np.array_equal(window.valid, image.valid[box])
    assert (scene.place, window.pixel_size, window.band_names) == (image.place, image.pixel_size, image.band_names)


def write_channel_files(folder, depth):
    """An OME-TIFF with a file for each channel."""
    planes = "".join(
        f'<TiffData FirstC="{c}" FirstZ="{z}" IFD="{z}"><UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(3)
        for z in range(depth)
    )
    sizes = f'SizeX="200" SizeY="150" SizeZ="{depth}" SizeC="3" SizeT="1"'
    paths = [folder / f"{c}.ome.tif" for c in range(3)]
    for c, path in enumerate(paths):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{c}"><Image ID="Image:0">'
            f'<Pixels DimensionOrder="XYZCT" Type="uint8" {sizes}>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(path, np.stack([RGB[:, :, c] + z for z in range(depth)]), description=xml, metadata=None)
    return paths
