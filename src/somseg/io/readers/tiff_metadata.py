"""Find band names, nodata and companion files in a TIFF. Damaged metadata counts as none."""

from pathlib import Path
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPage

from somseg.io.readers.tiff_planes import TiffPlane, open_page

_GDAL_METADATA, _NODATA = 42112, 42113


def band_names(file: TiffFile, plane: TiffPlane) -> tuple[str, ...] | None:
    """Return a name for each sample, with "" for those that have none; None if the names do not fit."""
    count = plane.shape[2]
    if (pixels := ome_pixels(plane)) is not None:
        names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    elif file.is_imagej:
        labels = (file.imagej_metadata or {}).get("Labels", [])
        pages = range(count) if plane.pages is None else [page for page, _ in plane.pages]
        names = [labels[i].split("\n")[0] for i in pages if isinstance(labels, list) and i < len(labels) and count > 1]
    elif file.is_qpi:
        tags = (open_page(plane.series[number]).aspage().description for number in plane.page_numbers)
        names = [parse_xml(text).findtext("Name", "") for text in tags]
    else:
        by_sample = gdal_items(plane.series.keyframe, "description")
        names = [by_sample.get(str(i), "") for i in range(count)]
    return tuple(name.strip() for name in names) if len(names) == count else None


def nodata(page: TiffPage) -> float | tuple[float, ...] | None:
    """Return GDAL's one nodata value for every band, or its NODATA_VALUES with one for each."""
    colour = parse_xml(page.tags.valueof(_GDAL_METADATA)).findtext("Item[@name='NODATA_VALUES']", "")
    try:
        return tuple(map(float, colour.split())) or float(page.tags.valueof(_NODATA, "").replace(",", "."))
    except ValueError:
        return None


def companion_files(path: Path) -> list[Path]:
    """List the other files that hold an OME-TIFF's planes, where they exist."""
    with TiffFile(path) as file:
        root = parse_xml(file.ome_metadata)
    others = (uuid for uuid in root.iterfind(".//{*}TiffData/{*}UUID") if uuid.text != root.get("UUID"))
    paths = (path.parent / name for name in sorted({uuid.get("FileName", "") for uuid in others}))
    return [other for other in paths if other != path and other.is_file()]


def gdal_items(page: TiffPage, role: str) -> dict[str | None, str]:
    """Return GDAL's metadata items of one role, by sample number from "0"."""
    items = parse_xml(page.tags.valueof(_GDAL_METADATA)).iterfind(f"Item[@role='{role}']")
    return {item.get("sample"): item.text or "" for item in items}


def ome_pixels(plane: TiffPlane) -> ElementTree.Element | None:
    """Return the OME `Pixels` element of a plane's series, if it has one."""
    if plane.series.kind != "ome" or (file := plane.series.parent) is None:
        return None
    images = parse_xml(file.ome_metadata).findall("{*}Image/{*}Pixels")
    index = next(i for i, series in enumerate(file.series) if series is plane.series)
    return images[index] if index < len(images) else None


def parse_xml(text: str | None) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text or "<none/>")
    except ElementTree.ParseError:
        return ElementTree.Element("none")
