"""An image as the user gave it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from somseg.core.errors import SomsegError, check_whole
from somseg.core.memo import cached_property

MAX_BANDS = 512


@dataclass(frozen=True)
class Georeference:
    """Where an image lies on a map."""

    crs: str  # WKT; empty if the file does not say.
    transform: tuple[float, ...]  # a to f of: map x = a x + b y + c, map y = d x + e y + f, from the top left corner.

    def from_pixel(self, x: int, y: int) -> "Georeference":
        """Return the place of a window whose top left corner is there."""
        a, b, c, d, e, f = self.transform
        return Georeference(self.crs, (a, b, a * x + b * y + c, d, e, d * x + e * y + f))


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels at full depth, and what is known about them.

    `read_image` gives one, and every function that takes an image takes one.

    Attributes
    ----------
    pixels : (H, W, C) array
        The stored values.
    mask : (H, W) bool array or None
        True where a pixel counts; None when all do.
    name : str
        What messages call the image.
    place : Georeference or None
        Where it lies on a map: `crs` as WKT, and the six numbers of an affine `transform`.
    pixel_size : (float, float) or None
        A pixel's width and height in micrometres.
    band_names : tuple of str or None
        The names that the file gives its bands.
    position : (int, int) or None
        For one plane of a stack, its depth and time indices (z, t), from 0.
    prepared : bool
        Whether its frame and fill values have been dealt with, as they have in a result's image.

    Examples
    --------
    >>> image = somseg.Image(photo, pixel_size=(0.5, 0.5))
    >>> "area_um2" in somseg.segment(image).table()
    True
    """

    pixels: np.ndarray
    mask: np.ndarray | None = None
    name: str = "The image"
    place: Georeference | None = None
    pixel_size: tuple[float, float] | None = None
    band_names: tuple[str, ...] | None = None
    position: tuple[int, int] | None = None
    prepared: bool = field(default=False, repr=False)

    @classmethod
    def from_array(
        cls, array: ArrayLike, name: str = "The image", bands_last: bool = False, channel_axis: int | None = None
    ) -> "Image":
        """Check an array and wrap it. NaN, infinity and a masked array's mask do not count.

        Parameters
        ----------
        array : (H, W) or (H, W, C) array
            Real numbers of any type.
        name : str
            What messages call the image.
        bands_last : bool
            Whether the last axis is known to hold the bands, whatever the shape suggests.
        channel_axis : int, optional
            The axis that holds the bands.

        Returns
        -------
        Image
            The array in native, contiguous form.

        Examples
        --------
        >>> somseg.Image.from_array(np.zeros((5, 40, 60)), channel_axis=0).pixels.shape
        (40, 60, 5)
        """
        if channel_axis is not None:
            array, bands_last = with_bands_last(np.asanyarray(array), channel_axis, name), True
        pixels = _checked_pixels(array, name, bands_last)
        image = cls(pixels, name=name)
        if np.ma.isMaskedArray(array):
            image = image.masked(~np.ma.getmaskarray(array).reshape(pixels.shape).any(axis=2))
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
            image = image.masked(finite.all(axis=2))
        return image

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def bands(self) -> int:
        """The number of bands."""
        return self.pixels.shape[2]

    @cached_property
    def valid(self) -> np.ndarray:
        """(H, W) bool: True where a pixel counts."""
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    def window(self, rows: slice, columns: slice) -> "Image":
        """Take a view of some pixels.

        Parameters
        ----------
        rows, columns : slice
            The box to take.

        Returns
        -------
        Image
            The window. It has no place, since the image's would be wrong for it.

        Examples
        --------
        >>> somseg.Image(photo).window(slice(0, 10), slice(5, 25)).shape
        (10, 20)
        """
        mask = None if self.mask is None else self.mask[rows, columns]
        return replace(self, pixels=self.pixels[rows, columns], mask=mask, place=None)

    def masked(self, mask: ArrayLike | None) -> "Image":
        """Leave out more pixels.

        Parameters
        ----------
        mask : (H, W) array or None
            True where a pixel counts.

        Returns
        -------
        Image
            The same pixels, which count only where they did before and `mask` is true.

        Examples
        --------
        >>> somseg.Image.from_array([[1, 2]]).masked([[True, False]]).valid.tolist()
        [[True, False]]
        """
        if mask is None:
            return self
        mask = drop_spare_axes(np.asarray(mask), self.shape)
        if mask.dtype.kind not in "buif":
            raise SomsegError(f"The mask must hold booleans or numbers, not {mask.dtype}.")
        if mask.shape not in (self.shape, (*self.shape, 1)):
            raise SomsegError(f"{self.name} has shape {self.shape}, but the mask has shape {mask.shape}.")
        counts = np.ascontiguousarray(((mask != 0) & (mask == mask)).reshape(self.shape))  # NaN is not true.
        if self.mask is not None:
            counts &= self.mask
        return self if counts.all() else replace(self, mask=counts)


def to_grey(image: Image) -> Image:
    """Take the one band of a grey image that was saved as colour."""
    if not is_grey(image.pixels if image.mask is None else image.pixels[image.mask]):
        raise SomsegError(f"{image.name} has 3 bands, with colour in places, but the model was fitted on 1.")
    return replace(image, pixels=image.pixels[:, :, :1].copy(), band_names=None)


def looks_bands_first(shape: tuple[int, ...]) -> bool:
    """Tell whether the first of three axes may well hold bands or planes, and the last one columns."""
    if len(shape) != 3 or shape[2] <= 16:
        return False
    return shape[2] >= min(shape[:2]) and (shape[0] != shape[1] or shape[1] == shape[2])


def with_bands_last(array: Any, channel_axis: int, name: str) -> Any:
    """Move an axis of a NumPy or Dask array last, without copying."""
    check_whole("channel_axis", channel_axis, -3, 2)
    if array.ndim != 3:
        raise SomsegError(f"{name} has shape {array.shape}, but channel_axis is for arrays of three axes.")
    return np.moveaxis(array, channel_axis, -1)


def valid_area(shape: tuple[int, ...], mask: np.ndarray | None) -> int:
    """Count the pixels that a mask keeps; all of them if there is none."""
    return shape[0] * shape[1] if mask is None else int(np.count_nonzero(mask))


def is_grey(values: np.ndarray) -> bool:
    """Tell whether the last axis holds three equal bands."""
    return values.shape[-1] == 3 and all(np.array_equal(values[..., 0], values[..., band]) for band in (1, 2))


def check_form(array: Any, name: str, bands_last: bool) -> np.ndarray:
    """Return an (H, W, C) view of an array, or raise if its type or shape is no image's."""
    try:
        pixels = np.asarray(array)
    except ValueError as error:
        raise SomsegError(f"{name} is not a rectangular array: {error}") from error
    if pixels.dtype.kind not in "buif":
        given = type(array).__name__ if pixels.ndim == 0 else f"values of type {pixels.dtype}"
        raise SomsegError(f"{name} must be an array of real numbers, a path or a PIL image, not {given}.")
    if pixels.size == 0:
        raise SomsegError(f"{name} is empty: its shape is {pixels.shape}.")
    if pixels.ndim not in (2, 3):
        raise SomsegError(f"{name} has shape {pixels.shape}. Give (height, width) or (height, width, bands).")
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if not bands_last and looks_bands_first(pixels.shape):
        raise SomsegError(
            f"{name} has shape {pixels.shape}. If the bands come first, give channel_axis=0; if it has "
            f"{pixels.shape[2]} bands, give channel_axis=-1; and if it is a stack, give one plane at a time."
        )
    if pixels.shape[2] > MAX_BANDS:
        raise SomsegError(
            f"{name} has shape {pixels.shape}, which would be {pixels.shape[2]} bands (at most {MAX_BANDS}). "
            "If the bands come first, give channel_axis=0."
        )
    return pixels


def _checked_pixels(array: Any, name: str, bands_last: bool) -> np.ndarray:
    pixels = check_form(array, name, bands_last)
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    native = np.float32 if pixels.dtype == np.float16 else pixels.dtype.newbyteorder("=")
    return np.ascontiguousarray(pixels, native)


def drop_spare_axes(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Reshape the array to `shape` if only axes of length one tell them apart, and otherwise return it as it is."""
    return array.reshape(shape) if array.squeeze().shape == tuple(n for n in shape if n != 1) else array
