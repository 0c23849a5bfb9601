"""Find pixel sizes and data bars, as each maker of microscopes and scanners states them in a TIFF."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tifffile import TiffPage

from somseg.io.readers.tiff_metadata import ome_pixels, parse_xml
from somseg.io.readers.tiff_planes import TiffPlane
from somseg.io.readers.units import micrometres

Sides = list[tuple[Any, Any]]  # A pixel's width and height, or one for both, each as a number and its unit.
_XMP, _PHENOM, _SIS, _TESCAN = 700, 34683, 33560, 50431
_INSTRUMENTS = "imagej ome sem fei lsm stk metaseries micromanager nih fluoview sis tvips qpi".split()  # noqa: SIM905
_FINEST_PRINT = 2.5  # Micrometres, about 10,000 dpi.
_ABSENT = LookupError, ValueError, TypeError, AttributeError, ZeroDivisionError


def is_from_instrument(file: Any) -> bool:
    """Tell whether a microscope or its software wrote the file. Their colour tables are for display."""
    return _TESCAN in file.pages.first.tags or any(getattr(file, f"is_{kind}") for kind in _INSTRUMENTS)


def pixel_size(plane: TiffPlane) -> tuple[float, float] | None:
    """Return a pixel's width and height in micrometres, from the first metadata that is there and undamaged."""
    page = plane.series.keyframe
    for read_size in (lambda _: _ome(plane), *_SIZE_READERS):
        with suppress(*_ABSENT):
            sides = [float(number) * (micrometres(unit) or 0) for number, unit in read_size(page)]
            if all(0 < side < math.inf for side in sides):
                return float(f"{sides[0]:.12g}"), float(f"{sides[-1]:.12g}")  # Without the products' rounding.
    return None


def stated_bar_top(page: Any) -> int | None:
    """Return the first row of an electron microscope's data bar, if the file states it."""
    height = top = page.imagelength
    with suppress(*_ABSENT):
        if page.is_fei and (scan := (fei := page.parent.fei_metadata).get("Image", {})).get("ResolutionY"):
            # The bar's height is given even when the image was saved without it.
            top = int(scan["ResolutionY"]) if scan.get("ResolutionX", page.imagewidth) == page.imagewidth else height
        elif page.is_fei:
            top -= int(fei["PrivateFei"]["DatabarHeight"])
        elif _TESCAN in page.tags:
            top -= int(_search_tag(page, _TESCAN, r"ImageStripSize=(\d+)")[0])
        else:
            top -= int(_search_tag(page, _PHENOM, r"<databarHeight>(\d+)")[0])
    return top if 0 < top < height else None


def _search_tag(page: TiffPage, tag: int, pattern: str) -> list[Any]:
    value = page.tags[tag].value
    return re.findall(pattern, value if isinstance(value, str) else bytes(value).decode("latin-1"))


def _resolution(page: TiffPage, units: tuple[str, str]) -> Sides:
    across = page.tags["XResolution"].value
    ratios = across, page.tags.valueof("YResolution", across)
    return [(length / pixels, unit) for (pixels, length), unit in zip(ratios, units, strict=True)]


def _ome(plane: TiffPlane) -> Sides:
    pixels: Any = ome_pixels(plane)
    names = [name for name in ("PhysicalSizeX", "PhysicalSizeY") if name in pixels.attrib]
    return [(pixels.get(name), pixels.get(f"{name}Unit", "um")) for name in names]


def _imagej(page: Any) -> Sides:
    unit = (metadata := page.parent.imagej_metadata)["unit"]
    # ImageJ takes inches over from a print resolution.
    return [] if unit == "inch" else _resolution(page, (unit, metadata.get("yunit", unit)))


def _aperio(page: TiffPage) -> Sides:
    return [(size.replace(",", "."), "um") for size in re.findall(r"\|\s*MPP\s*=\s*([\d.,]+)", page.description)[:1]]


def _philips(page: Any) -> Sides:
    root, spacing = parse_xml(page.parent.philips_metadata), "Attribute[@Name='DICOM_PIXEL_SPACING']"
    text = root.findtext(f".//*[@ObjectType='PixelDataRepresentation']/{spacing}") or root.findtext(f".//{spacing}", "")
    return [(size, "mm") for size in reversed(text.replace('"', " ").split())]  # DICOM gives the height first.


def _zeiss(page: Any) -> Sides:
    metadata = page.parent.sem_metadata
    if "ap_image_pixel_size" in metadata:
        return [metadata["ap_image_pixel_size"][1:]]
    _, size, unit = metadata.get("ap_pixel_size") or ("", metadata[""][3], "m")
    return [(size * 1024 / page.imagewidth, unit)]  # These are for an image 1024 wide.


def _metamorph(page: Any) -> Sides:
    info = page.parent.metaseries_metadata["PlaneInfo"]
    sides = [(info[f"spatial-calibration-{axis}"], info["spatial-calibration-units"]) for axis in "xy"]
    return sides if info["spatial-calibration-state"] else []


def _olympus(page: Any) -> Sides:
    values = page.tags.valueof(_SIS) or page.parent.series[1].keyframe.tags[_SIS].value
    return [(values[f"pixelsize{axis}"], "m") for axis in "xy" if values[f"pixelsize{axis}"] != 1]  # 1: uncalibrated.


def _resolution_tags(page: Any) -> Sides:
    """Read TIFF's own resolution, which is for printing unless a scanner wrote it or no printer is so fine."""
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "um"}[page.tags["ResolutionUnit"].value]
    sides, file = _resolution(page, (unit, unit)), page.parent
    fine = sides[0][0] * micrometres(unit) < _FINEST_PRINT
    return sides if fine or file.is_qpi or file.is_ndpi or file.is_scn else []


_SIZE_READERS: tuple[Callable[[Any], Sides], ...] = (
    _imagej,
    _aperio,
    _philips,
    _zeiss,
    _metamorph,
    lambda page: [(page.parent.fei_metadata["Scan"][f"Pixel{side}"], "m") for side in ("Width", "Height")],
    lambda page: [(page.parent.tvips_metadata[f"PixelSize{axis}"], "nm") for axis in "XY"],
    lambda page: [(page.parent.lsm_metadata[f"VoxelSize{axis}"], "m") for axis in "XY"],
    lambda page: [(size, "m") for size in _search_tag(page, _TESCAN, r"PixelSize[XY]=([-+.\deE]+)")],
    lambda page: [found[::-1] for found in _search_tag(page, _PHENOM, r'<pixel(?:Width|Height) unit="(.+?)">(.+?)<')],
    lambda page: [(size, "um") for size in _search_tag(page, _XMP, r'<iScan\b[^>]*\bScanRes="(.+?)"')],  # Ventana.
    _olympus,
    _resolution_tags,
)
