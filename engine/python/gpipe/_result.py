from collections.abc import Iterator, Mapping
from typing import Any

from ._image import Image


class Result(Mapping[str, Any]):
    """The outputs of a run, by node: an array for an image, and a dict of columns for a table."""

    __slots__ = ("_images", "_values")

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._images: dict[str, Image] = {}

    def __getitem__(self, node: str) -> Any:
        if node not in self._values:
            raise KeyError(f"{node!r} is not among the run's outputs, {list(self._values)}")
        return self._values[node]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def image(self, node: str) -> Image:
        """The same samples, with their calibration and channel names."""
        if isinstance(self[node], dict):
            raise ValueError(f"{node!r} is a table, not an image")
        return self._images[node]

    def __repr__(self) -> str:
        parts = [f"{node}: {self._images.get(node, 'a table')}" for node in self]
        return f"<gpipe.Result {', '.join(parts) or 'with no outputs'}>"
