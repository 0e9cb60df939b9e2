import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays
from ._arrays import AXES
from ._library import CImage, encode


def _step(value: Any, name: str) -> float | None:
    if value is None:
        return None
    if isinstance(value, str | bytes) or not 0 < float(value) < math.inf:
        unit = "seconds" if name == "frame_interval" else "micrometres"
        raise ValueError(f"{name} must be a number of {unit} over 0, not {value!r}")
    return float(value)


def _pixel_size(value: Any) -> float | tuple[float, float] | None:
    if not getattr(value, "ndim", isinstance(value, tuple | list)):
        return _step(value, "pixel_size")
    steps = [step for part in value if (step := _step(part, "pixel_size"))]
    if len(steps) != 2:
        raise ValueError(f"pixel_size must be one number, or two as (y, x), not {value!r}")
    return steps[0] if steps[0] == steps[1] else (steps[0], steps[1])


def check_axes(axes: str | None, dimensions: int, name: str) -> str:
    if axes is None and dimensions != 2:
        cure = (
            "; name its axes, as in gpipe.Image(array, axes='zyx') or 'yxc'"
            if dimensions > 2
            else ""
        )
        raise ValueError(f"{name} has {dimensions} dimensions, and a plane has 2{cure}")
    if axes is None:
        return "yx"
    letters = axes.lower() if isinstance(axes, str) else ""
    if len(set(letters)) != len(letters) or not {"y", "x"} <= set(letters) <= set(AXES):
        raise ValueError(
            "axes must be letters of t, z, c, y and x, each at most once and with y and x among "
            f"them, not {axes!r}"
        )
    if len(letters) != dimensions:
        raise ValueError(f"{name} has {dimensions} dimensions, but its axes are {axes!r}")
    return letters


class Image:
    """An array with its axes, calibration and channel names.

    `array` is anything that NumPy takes, or an array on a GPU. One in memory is not copied; a lazy
    one, such as a Zarr array, is read whole. `axes` has a letter of "tzcyx" for each dimension, and
    may be left out for a plane. `pixel_size` is one number or (y, x). Lengths are in micrometres
    and times in seconds; what is unknown is None. `rgb` says that three channels are a colour
    picture; by default, unnamed ones of uint8 along the last axis are.
    """

    __slots__ = ("_array", "_axes", "_channels", "_colors", "_pixel_size", "_rgb", "_steps")

    def __init__(
        self,
        array: Any,
        axes: str | None = None,
        *,
        pixel_size: float | Sequence[float] | None = None,
        z_step: float | None = None,
        frame_interval: float | None = None,
        channels: Sequence[str] | None = None,
        rgb: bool | None = None,
    ) -> None:
        self._array = _arrays.as_array(array, "the array")
        self._axes = check_axes(axes, len(self._array.shape), "the array")
        self._pixel_size = _pixel_size(pixel_size)
        self._steps = _step(z_step, "z_step"), _step(frame_interval, "frame_interval")
        names = [channels] if isinstance(channels, str) else channels
        self._channels = None if names is None else tuple(map(str, names))
        self._colors: tuple[int, ...] | None = None
        looks_rgb = (
            self._axes[-1] == "c" and str(self._array.dtype).endswith("uint8") and names is None
        )
        self._rgb = self._channel_count() == 3 and bool(looks_rgb if rgb is None else rgb)
        if rgb and not self._rgb:
            raise ValueError(f"`rgb` needs 3 channels, and the array has {self._channel_count()}")
        if self._channels is not None and len(self._channels) != self._channel_count():
            raise ValueError(
                f"the array has {self._channel_count()} channels, but `channels` names "
                f"{len(self._channels)}"
            )

    def _channel_count(self) -> int:
        return int(self._array.shape[self._axes.index("c")]) if "c" in self._axes else 1

    @property
    def data(self) -> Any:
        """A view of the array with all five axes, in the order TZCYX."""
        axes = "".join(a for a in AXES if a not in self._axes) + self._axes
        whole = self._array[(None,) * (len(AXES) - len(self._axes))]
        reorder = whole.permute if hasattr(whole, "permute") else whole.transpose
        return reorder([axes.index(a) for a in AXES])

    @property
    def channels(self) -> tuple[str, ...] | None:
        """The channels' names, with "" for one that has none; None if none has."""
        return self._channels

    @property
    def pixel_size(self) -> float | tuple[float, float] | None:
        """In micrometres: one number where pixels are square, and otherwise (y, x)."""
        return self._pixel_size

    @property
    def z_step(self) -> float | None:
        """In micrometres."""
        return self._steps[0]

    @property
    def frame_interval(self) -> float | None:
        """In seconds."""
        return self._steps[1]

    @property
    def rgb(self) -> bool:
        """Whether its channels are red, green and blue."""
        return self._rgb

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.data, dtype) if copy else np.asarray(self.data, dtype)

    def __repr__(self) -> str:
        sizes = " ".join(f"{a.upper()}{n}" for a, n in zip(AXES, self.data.shape, strict=True))
        names = ("pixel_size", "z_step", "frame_interval", "channels")
        known = "".join(f", {n}={getattr(self, n)!r}" for n in names if getattr(self, n))
        return f"<gpipe.Image {sizes} {self._array.dtype}{known}>"

    def _annotate(self, image: CImage) -> None:
        """Adds all but the samples."""
        if not (
            self._pixel_size or any(self._steps) or self._rgb or self._channels or self._colors
        ):
            return
        size = self._pixel_size or 0
        image.pixel_height, image.pixel_width = size if isinstance(size, tuple) else (size, size)
        image.z_step, image.frame_interval = self._steps[0] or 0, self._steps[1] or 0
        image.rgb = self._rgb
        # As many as the array has now, since its shape can be changed in place.
        count = self._channel_count() if self._channels or self._colors else 0
        if self._channels:
            names = [encode(name, "a channel's name") for name in self._channels]
            image.channel_names = (ctypes.c_char_p * count)(*names)
        if self._colors:
            image.channel_colors = (ctypes.c_int32 * count)(*self._colors)

    @classmethod
    def _of_output(cls, array: Any, axes: str, image: CImage) -> "Image":
        self = cls.__new__(cls)
        self._array, self._axes, self._rgb = array, axes, bool(image.rgb)
        height, width = image.pixel_height, image.pixel_width
        self._pixel_size = (
            (width if height == width else (height, width)) if height and width else None
        )
        self._steps = image.z_step or None, image.frame_interval or None
        names, colors, count = image.channel_names, image.channel_colors, image.shape[2]
        self._channels = tuple(n.decode(errors="replace") for n in names[:count]) if names else None
        self._colors = tuple(colors[:count]) if colors else None
        return self
