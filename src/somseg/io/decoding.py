"""Turn a file into an `Image`: pick the reader, and apply what the file says about its samples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from somseg.core.errors import SomsegError, is_out_of_memory
from somseg.core.image import Image
from somseg.io.readers.bands import choose_bands
from somseg.io.readers.encoding import RawImage, decode_samples
from somseg.io.readers.gdal_masks import MaskFile
from somseg.io.readers.georeferences import declared_nodata, read_georeference, sidecars
from somseg.io.readers.limits import UnreadableError
from somseg.io.readers.orientation import apply_orientation

if TYPE_CHECKING:
    import PIL.Image

# Each is a module of `readers`, imported on first use, with `read(path, plane) -> RawImage`.
_SUFFIXES = {
    "photos": ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .bmp .avif",
    "tiff": ".tif .tiff .btf .tf8 .svs .qptiff",
    "jpeg2000": ".jp2 .j2k .j2c .jpf .jpx",
    "heic": ".heic .heif .hif",
    "pnm": ".pbm .pgm .ppm .pnm",
    "npy": ".npy",
    "ome_zarr": ".zarr",
}
_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
IMAGE_SUFFIXES: frozenset[str] = frozenset(_READERS)


def from_pillow(pil_image: "PIL.Image.Image", name: str = "The image") -> Image:
    """Convert a PIL image's current frame, applying its orientation, profile and transparency as for a file."""
    from somseg.io.readers.photos import raw_from_pillow

    with wrap_read_errors(name):
        return decode_image(raw_from_pillow(pil_image), name)


def reader_of(path: Path) -> str | None:
    """Return the name of the module in `readers` for a path's suffix, if there is one."""
    return _READERS.get(path.suffix.lower())


def source_files(path: Path) -> list[Path]:
    """List every file that an image is read from."""
    files = [path, *sidecars(path)]
    if reader_of(path) == "tiff":
        from somseg.io.readers.tiff_metadata import companion_files

        with suppress(Exception):  # Reading it will say what is wrong.
            files += companion_files(path)
    return files


def read_whole(path: Path, name: str, plane: int | None = None, bands: Sequence[int | str] | None = None) -> Image:
    """Read a file and its sidecars as an upright image. `name` is what messages call it."""
    raw, sidecar_paths = read_raw(path, plane), sidecars(path)
    raw = replace(raw, place=read_georeference(path, raw.geo_driver, sidecar_paths))
    return decode_image(raw, name, bands, declared_nodata(sidecar_paths))


def read_raw(path: Path, plane: int | None) -> RawImage:
    """Read a file's samples with the reader for its suffix, and apply its .msk file if it has one."""
    if path.is_dir() and reader_of(path) != "ome_zarr":
        raise UnreadableError("it is a folder, not an image file")
    if path.stat().st_size == 0 and path.is_file():
        raise UnreadableError("the file is empty")
    if (reader := reader_of(path)) is None:
        raise UnreadableError(f"its name does not end in an image suffix ({' '.join(sorted(IMAGE_SUFFIXES))})")
    raw = import_module(f"somseg.io.readers.{reader}").read(path, plane)
    height, width = raw.samples.shape[:2]
    return MaskFile(path, (height, width)).apply(raw, slice(0, height), slice(0, width))


def decode_image(
    raw: RawImage, name: str, bands: Sequence[int | str] | None = None, nodata: float | None = None
) -> Image:
    """Turn the samples of a whole image or of a window into an `Image`. `nodata` overrides the file's own."""
    encoding = raw.encoding if nodata is None else replace(raw.encoding, nodata=nodata)
    encoding, chosen, names = choose_bands(raw, encoding, bands, name)
    pixels, valid = decode_samples(raw.samples, encoding, chosen)
    image = Image.from_array(pixels, name, bands_last=True).masked(valid).masked(raw.valid)
    image = replace(image, place=raw.place, pixel_size=raw.pixel_size, band_names=names, position=raw.position)
    return apply_orientation(image, raw.orientation)


@contextmanager
def wrap_read_errors(name: str) -> Iterator[None]:
    """Turn any error into one line that names the file. Decoders raise almost any type on a damaged file."""
    try:
        yield
    except SomsegError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            cause = "there is not enough memory"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif isinstance(error, UnreadableError | ImportError):
            cause = str(error)
        else:
            cause = f"it is damaged or of an unsupported kind ({str(error).strip() or type(error).__name__})"
        raise SomsegError(f"Cannot read {name}: {' '.join(cause.split())}.") from error
