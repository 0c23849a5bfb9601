"""Read HEIC with pi-heif, which turns the image upright itself."""

from pathlib import Path

import numpy as np
import pi_heif

from somseg.io.readers.encoding import PixelEncoding, RawImage
from somseg.io.readers.icc import profile_for, rescale_depth
from somseg.io.readers.limits import check_size, plane_index


def read(path: Path, plane: int | None) -> RawImage:
    file = pi_heif.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)  # Its shift stops short of white.
    # A burst is a stack. Images of another size only accompany the primary one.
    planes = [image for image in file if image.size == file.size]
    image = planes[plane_index(plane, len(planes))]
    check_size(image.size[1], image.size[0], 4, 2)
    samples = np.array(np.atleast_3d(np.asarray(image))[:, : image.size[0]])  # Rows may be padded.
    if samples.dtype == np.uint16:
        samples = rescale_depth(samples, 2 ** image.info["bit_depth"] - 1, 65535)
    codes = image.info.get("nclx_profile", {})
    encoding = PixelEncoding(
        "rgb" if samples.shape[2] > 2 else "bands",
        alpha=samples.shape[2] - 1 if image.has_alpha else None,
        premultiplied=image.premultiplied_alpha,
        profile=image.info.get("icc_profile")
        or profile_for(codes.get("color_primaries"), codes.get("transfer_characteristics")),
    )
    return RawImage(samples, encoding)
