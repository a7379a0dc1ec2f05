"""Weights in PyTorch's format before 1.6, in which Places365's networks are published.

PyTorch reads it only with a free unpickler. This one builds nothing but containers and tensors.
"""

import pickle
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor

_MAGIC = b"\x80\x02\x8a\x0a" + 0x1950A86A20F9469CFC6C.to_bytes(10, "little")
_STORAGES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


@dataclass(frozen=True)
class _View:
    """A tensor, whose numbers follow the pickles."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, numbers: np.ndarray[Any, Any]) -> Tensor:
        # NumPy refuses a view that leaves its buffer, unless its own sums overflow.
        steps = zip(self.shape, self.strides, strict=True)
        if any(size > 1 and not 0 <= stride <= numbers.size for size, stride in steps):
            raise ValueError("a tensor leaves its storage")
        strides = [stride * numbers.itemsize for stride in self.strides]
        view = np.ndarray(
            self.shape, numbers.dtype, numbers, self.offset * numbers.itemsize, strides
        )
        if view.size > numbers.size:
            raise ValueError("a tensor is larger than its storage")
        return torch.from_numpy(view.copy())


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, types: dict[str, str]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 wrote some
        self.types = types

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *_: _View(
                storage[0], storage[1] + offset, shape, strides
            )
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module in ("torch", "torch.cuda") and name in _STORAGES:
            return _STORAGES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a state dict")

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        """A storage's key, and where in it this part starts."""
        _, kind, key, _device, _size, part = pid
        if kind not in _STORAGES.values():
            raise pickle.UnpicklingError("a storage is not of numbers")
        self.types[key] = kind
        return key, part[1] if part else 0


def is_old(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_old(path: Path) -> dict[str, Tensor]:
    """The file's state dict, or the one under its key `state_dict`."""
    types: dict[str, str] = {}
    with path.open("rb") as file:
        _magic, _version, _system, saved, keys = (_Unpickler(file, types).load() for _ in range(5))
        rest = file.read()
    storages, at = {}, 0
    for key in keys:
        count = int.from_bytes(rest[at : at + 8], "little")
        storages[key] = np.frombuffer(rest, types[key], count, at + 8)
        at += 8 + storages[key].nbytes
    state = saved.get("state_dict", saved)
    return {name: view.of(storages[view.key]) for name, view in state.items()}
