"""Band names, nodata and companion files in a TIFF's metadata. Damaged metadata counts as none."""

from pathlib import Path
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPage

from somseg.io.readers.tiff_planes import TiffPlane, opened

_GDAL_METADATA, _NODATA = 42112, 42113


def band_names(file: TiffFile, plane: TiffPlane) -> tuple[str, ...] | None:
    """One for each stored sample, with "" for those that have none."""
    count = plane.shape[2]
    if (pixels := ome_pixels(plane)) is not None:
        names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    elif file.is_imagej:
        labels = (file.imagej_metadata or {}).get("Labels", [])
        pages = range(count) if plane.pages is None else [page for page, _ in plane.pages]
        names = [labels[i].split("\n")[0] for i in pages if isinstance(labels, list) and i < len(labels) and count > 1]
    elif file.is_qpi:
        tags = (opened(plane.series[number]).aspage().description for number in plane.page_numbers)
        names = [parsed(text).findtext("Name", "") for text in tags]
    else:
        by_sample = gdal_items(plane.series.keyframe, "description")
        names = [by_sample.get(str(i), "") for i in range(count)]
    return tuple(name.strip() for name in names) if len(names) == count else None


def nodata(page: TiffPage) -> float | tuple[float, ...] | None:
    """GDAL's one value for every band, or its NODATA_VALUES with one for each."""
    colour = parsed(page.tags.valueof(_GDAL_METADATA)).findtext("Item[@name='NODATA_VALUES']", "")
    try:
        return tuple(map(float, colour.split())) or float(page.tags.valueof(_NODATA, "").replace(",", "."))
    except ValueError:
        return None


def companions(path: Path) -> list[Path]:
    """The other files that hold an OME-TIFF's planes, where they exist."""
    with TiffFile(path) as file:
        root = parsed(file.ome_metadata)
    others = (each for each in root.iterfind(".//{*}TiffData/{*}UUID") if each.text != root.get("UUID"))
    paths = (path.parent / name for name in sorted({each.get("FileName", "") for each in others}))
    return [each for each in paths if each != path and each.is_file()]


def gdal_items(page: TiffPage, role: str) -> dict[str | None, str]:
    """By sample number, from "0"."""
    items = parsed(page.tags.valueof(_GDAL_METADATA)).iterfind(f"Item[@role='{role}']")
    return {item.get("sample"): item.text or "" for item in items}


def ome_pixels(plane: TiffPlane) -> ElementTree.Element | None:
    if plane.series.kind != "ome" or (file := plane.series.parent) is None:
        return None
    images = parsed(file.ome_metadata).findall("{*}Image/{*}Pixels")
    index = next(i for i, series in enumerate(file.series) if series is plane.series)
    return images[index] if index < len(images) else None


def parsed(text: str | None) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text or "<none/>")
    except ElementTree.ParseError:
        return ElementTree.Element("none")
