"""From a file to an `Image`: pick the reader, and apply what the file says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from somseg.core.errors import SomsegError, is_out_of_memory
from somseg.core.image import Image
from somseg.io.readers.bands import band_indices
from somseg.io.readers.encoding import PixelEncoding, interpret
from somseg.io.readers.gdal_masks import MaskFile
from somseg.io.readers.georeferences import declared_nodata, read_georeference, sidecars
from somseg.io.readers.limits import UnreadableError
from somseg.io.readers.orientation import apply_orientation
from somseg.io.readers.raw import RawImage

if TYPE_CHECKING:
    import PIL.Image

# Each is a module of `readers`, imported on first use, with `read(path, plane) -> Stored`.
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
    """A PIL image's current frame, with its orientation, profile and transparency applied as for a file."""
    from somseg.io.readers.photos import raw_from_pillow

    with wrap_read_errors(name):
        return decode_image(raw_from_pillow(pil_image), name)


def reader_of(path: Path) -> str | None:
    return _READERS.get(path.suffix.lower())


def files_behind(path: Path) -> list[Path]:
    """Every file that an image is read from."""
    files = [path, *sidecars(path)]
    if reader_of(path) == "tiff":
        from somseg.io.readers.tiff_metadata import companions

        with suppress(Exception):  # Reading it will say what is wrong.
            files += companions(path)
    return files


def read_whole(path: Path, name: str, plane: int | None = None, bands: Sequence[int | str] | None = None) -> Image:
    stored, beside = read_raw(path, plane), sidecars(path)
    stored = replace(stored, place=read_georeference(path, stored.geo_driver, beside))
    return decode_image(stored, name, bands, declared_nodata(beside))


def read_raw(path: Path, plane: int | None) -> RawImage:
    if path.is_dir() and reader_of(path) != "ome_zarr":
        raise UnreadableError("it is a folder, not an image file")
    if path.stat().st_size == 0 and path.is_file():
        raise UnreadableError("the file is empty")
    if (reader := reader_of(path)) is None:
        raise UnreadableError(f"its name does not end in an image suffix ({' '.join(sorted(IMAGE_SUFFIXES))})")
    stored = import_module(f"somseg.io.readers.{reader}").read(path, plane)
    height, width = stored.samples.shape[:2]
    return MaskFile(path, (height, width)).applied(stored, slice(0, height), slice(0, width))


def decode_image(
    stored: RawImage,
    name: str,
    bands: Sequence[int | str] | None = None,
    nodata: float | None = None,
) -> Image:
    """A whole image or a window of one. `nodata` overrides the file's own."""
    meaning = stored.meaning if nodata is None else replace(stored.meaning, nodata=nodata)
    meaning, chosen, names = _choose_bands(stored, meaning, bands, name)
    pixels, valid = interpret(stored.samples, meaning, chosen)
    image = Image.from_array(pixels, name, bands_last=True).masked(valid).masked(stored.valid)
    image = replace(image, place=stored.place, pixel_size=stored.pixel_size, band_names=names, position=stored.position)
    return apply_orientation(image, stored.orientation)


def _choose_bands(
    stored: RawImage, meaning: PixelEncoding, bands: Sequence[int | str] | None, name: str
) -> tuple[PixelEncoding, list[int] | None, tuple[str, ...] | None]:
    """The meaning to read by, and the indices and names of the bands. Alpha that is asked for is a band like any."""
    opaque = replace(meaning, alpha=None, premultiplied=False)
    count = opaque.band_count(stored.samples.shape[2])
    alpha = count if meaning.alpha is None else opaque.band_count(meaning.alpha)
    given = stored.band_names if stored.band_names and len(stored.band_names) == count else ()
    names = tuple(each or f"band {i}" for i, each in enumerate(given, 1)) if any(given) else None
    chosen = [i for i in range(count) if i != alpha] if bands is None else band_indices(bands, count, names, name)
    kept = tuple(names[i] for i in chosen) if names and any(given[:alpha] + given[alpha + 1 :]) else None
    if alpha in chosen:
        return opaque, chosen, kept
    return meaning, None if bands is None else [i - (i > alpha) for i in chosen], kept


@contextmanager
def wrap_read_errors(name: str) -> Iterator[None]:
    """Decoders raise almost any type of error on a damaged file. Turn each into one line that names the file."""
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
