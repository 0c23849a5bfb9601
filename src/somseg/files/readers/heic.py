"""HEIC, with pi-heif, which turns the image upright itself."""

from pathlib import Path
from typing import Any

import numpy as np
import pi_heif

from somseg.files.readers.limits import check_size, plane_index
from somseg.files.readers.meaning import Meaning
from somseg.files.readers.stored import Stored

# x and y of red, green and blue, by their code in ITU-T H.273: BT.2020 and Display P3.
_WIDE_PRIMARIES = {9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046), 12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)}
_HDR_TRANSFERS = 16, 18


def read(path: Path, plane: int | None) -> Stored:
    file = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    # A burst is a stack. Images of another size only accompany the primary one.
    planes = [image for image in file if image.size == file.size]
    image = planes[plane_index(plane, len(planes))]
    check_size(image.size[1], image.size[0], 4, 2)
    samples = np.array(np.atleast_3d(np.asarray(image))[:, : image.size[0]])  # Rows may be padded.
    meaning = Meaning(
        "rgb" if samples.shape[2] > 2 else "bands",
        alpha=samples.shape[2] - 1 if image.has_alpha else None,
        premultiplied=image.premultiplied_alpha,
        profile=image.info.get("icc_profile") or _profile_for(image.info.get("nclx_profile", {})),
    )
    return Stored(samples, meaning)


def _profile_for(codes: dict[str, Any]) -> bytes | None:
    """A profile for a wide gamut that the file names by number."""
    primaries = _WIDE_PRIMARIES.get(codes.get("color_primaries", 1))
    if primaries is None or codes.get("transfer_characteristics") in _HDR_TRANSFERS:
        return None
    from imagecodecs import cms_profile

    ramp = np.linspace(0, 1, 1024)
    curve = np.where(ramp <= 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    xyy = [value for i in (0, 2, 4) for value in (*primaries[i : i + 2], 1.0)]
    table = np.rint(curve * 65535).astype(np.uint16)
    return cms_profile("rgb", whitepoint=[0.3127, 0.3290, 1.0], primaries=xyy, transferfunction=table)
