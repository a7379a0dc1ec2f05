"""Holding a plugin's values to a shape, or to other values."""

import math
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .reports import FaultError

# Rounding depends on a tensor's shape. This share of its largest value is put down to that.
TOLERANCE = 1e-4
FLOOR = 1e-6
SHARE = (0, 1 + TOLERANCE)


def require(holds: object, expected: str, came: str, fix: str) -> None:
    if not holds:
        raise FaultError(expected, came, fix)


def describe(value: object) -> str:
    if isinstance(value, Tensor | np.ndarray):
        return f"{value.dtype} of shape {tuple(value.shape)}"
    if isinstance(value, tuple | list) and 0 < len(value) <= 4:
        return f"({', '.join(type(item).__name__ for item in value)})"
    plain = value is None or isinstance(value, str | int | float | tuple | list)
    return reprlib.repr(value) if plain else f"a {type(value).__name__}"


def expect_type(name: str, value: object, kind: type, fix: str) -> None:
    require(isinstance(value, kind), f"{name} to be a {kind.__name__}", describe(value), fix)


def expect(
    name: str,
    value: Any,
    dtype: torch.dtype | type[np.generic],
    sides: Mapping[str, int | None],
    within: tuple[float, float] = (-math.inf, math.inf),
) -> tuple[int, ...]:
    """The shape of a finite tensor or array. A side of None is free, and a label may explain."""
    wanted = ", ".join(key if size is None else f"{key}={size}" for key, size in sides.items())
    is_tensor = isinstance(dtype, torch.dtype)
    label = dtype if isinstance(dtype, torch.dtype) else np.dtype(dtype)
    expected, came = f"{name} as {label} of shape ({wanted})", describe(value)
    kind = Tensor if is_tensor else np.ndarray
    require(isinstance(value, kind), expected, came, f"Give it as a {kind.__name__}.")
    convert = f".to({label})" if is_tensor else f".astype(np.{label})"
    require(value.dtype == dtype, expected, came, f"Convert it with `{convert}`.")
    require(value.ndim == len(sides), expected, came, f"Give it the sides ({wanted}).")
    for (key, size), found in zip(sides.items(), value.shape, strict=True):
        fix = f"Make its side {key} {size} long."
        if key.startswith("self."):
            fix = (
                f"Have `{key}` say what is handed on, here {found}: later stages are built for it."
            )
        require(size in (None, found), expected, came, fix)
    numbers = _array(value)
    require(
        np.isfinite(numbers).all(),
        f"{name} to be finite, on padding too",
        f"NaN or infinity in {(~np.isfinite(numbers)).sum()} of its {numbers.size} values",
        "Mask with `torch.finfo(x.dtype).min`, not -inf, and clamp a count that you divide by.",
    )
    if numbers.size:
        low, high = numbers.min(), numbers.max()
        require(
            within[0] <= low and high <= within[1],
            f"{name} to lie from {within[0]:.3g} to {within[1]:.3g}",
            f"values from {low:.3g} to {high:.3g}",
            "Give probabilities, not logits, and indices that exist. docs/api.md has each range.",
        )
    return tuple(value.shape)


def expect_corners(name: str, boxes: Any) -> None:
    low, high = np.split(_array(boxes), 2, axis=-1)
    require(
        (low <= high).all(),
        f"each of {name} as its low corner, then its high corner",
        f"{(low > high).any(-1).sum()} boxes whose first corner is the higher",
        "Turn centres and sizes into corners: centre - size / 2, centre + size / 2.",
    )


def expect_same(expected: str, change: str | None, fix: str) -> None:
    """`change` is what `difference` found."""
    if change:
        raise FaultError(expected, change, fix)


def difference(first: object, second: object, tolerance: float = 0) -> str | None:
    """Where two nests of dataclasses, mappings, tuples and tensors first differ, if they do."""
    ones, others = dict(_leaves(first, "")), dict(_leaves(second, ""))
    if odd := sorted(ones.keys() ^ others.keys()):
        return f"{odd[0]} is there only once"
    for name, one in ones.items():
        other = others[name]
        if not all(isinstance(x, Tensor | np.ndarray | float) for x in (one, other)):
            if type(one) is not type(other) or one != other:
                return f"{name} went from {describe(one)} to {describe(other)}"
            continue
        a, b = _array(one), _array(other)
        if a.shape != b.shape:
            return f"{name} went from shape {a.shape} to {b.shape}"
        slack = tolerance and FLOOR + tolerance * np.abs(a[np.isfinite(a)]).max(initial=0)
        if (apart := ~np.isclose(a, b, rtol=0, atol=slack, equal_nan=True)).any():
            return f"{name} changed by up to {np.abs(a[apart] - b[apart]).max():.3g}"
    return None


def _leaves(value: object, name: str) -> Iterator[tuple[str, object]]:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{name}.{key}" if name else key)
    elif isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{name}[{index}]")
    else:
        yield name, value


def _array(value: Any) -> NDArray[np.float64]:
    return np.asarray(value.detach().double() if isinstance(value, Tensor) else value, np.float64)
