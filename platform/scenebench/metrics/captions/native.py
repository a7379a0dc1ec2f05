"""Kernels that Numba compiles once per machine and that later processes load without it.

Importing Numba and opening its own cache takes longer than scoring 2,000 captions. So the
machine code of each kernel is kept as an object file, which llvmlite alone can load.

The price is a narrow dialect. Arguments are integers, one-dimensional arrays and named tuples of
those. An array arrives as a bare pointer, with no length, slices or negative indices, and a
kernel neither allocates nor raises. Every kernel is also valid Python over NumPy arrays.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable, Hashable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from scenebench.paths import cache_folder, replacing

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
_LOCK = threading.Lock()
_unregistered: list[Callable[..., Any]] = []


def jitable[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call `function`."""
    _unregistered.append(function)
    return function


def kernel[**P](function: Callable[P, int]) -> Callable[P, int]:
    """Run `function` as machine code, compiled for the types of its arguments."""
    jitable(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> int:
        fields: list[int] = []
        layout = _flatten(args, fields)
        with _LOCK:
            entry, _ = _load(function, layout)
        return entry((ctypes.c_int64 * len(fields))(*fields))

    return call


def _flatten(value: Any, fields: list[int]) -> Hashable:
    """Append the addresses and integers in `value` to `fields`, and describe its type."""
    if isinstance(value, tuple):
        return type(value), tuple(_flatten(member, fields) for member in value)
    if isinstance(value, np.ndarray):
        if value.ndim != 1 or not value.flags.c_contiguous:
            raise ValueError(f"a kernel takes flat, contiguous arrays, not strides {value.strides}")
        fields.append(value.ctypes.data)
        return str(value.dtype)
    fields.append(value.__index__())
    return int


@cache
def _load(function: Callable[..., int], layout: Hashable) -> tuple[Callable[[Any], int], object]:
    """The kernel's entry point, and the engine that owns its memory."""
    name = function.__name__
    key = hashlib.sha256(f"{_fingerprint()} {function.__module__} {layout}".encode()).hexdigest()
    path = cache_folder("kernels") / f"{name}-{key[:16]}.o"
    stored = path.read_bytes() if path.exists() else b""
    code, digest = stored[:-32], stored[-32:]
    if hashlib.sha256(code).digest() != digest:  # LLVM would crash on damaged code, or run it
        code = _compile(function, layout)
        with replacing(path) as partial:
            partial.write_bytes(code + hashlib.sha256(code).digest())
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return _ENTRY(engine.get_function_address(name)), engine


@cache
def _fingerprint() -> str:
    """All that machine code depends on. Kernels call across files, so every file counts."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return f"{digest.hexdigest()} {llvmlite.__version__} {llvm.get_process_triple()}"


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # For the generic processor, so that the nodes of a cluster can share a cache.
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, jit=True)


def _compile(function: Callable[..., int], layout: Hashable) -> bytes:
    import numba
    from numba.extending import register_jitable

    types: Any = numba.types  # only partly annotated

    def numba_type(layout: Any) -> Any:
        if isinstance(layout, tuple):
            kind, members = layout
            return types.BaseTuple.from_types([*map(numba_type, members)], kind)
        return types.int64 if layout is int else types.CPointer(numba.from_dtype(np.dtype(layout)))

    while _unregistered:
        # NumPy's error model drops the checks for division by zero, which would raise.
        register_jitable(error_model="numpy", forceinline=True)(_unregistered.pop())

    @numba.cfunc(types.int64(types.CPointer(numba_type(layout))), error_model="numpy")
    def entry(arguments: Any) -> int:
        return function(*arguments[0])

    module = llvm.parse_assembly(entry.inspect_llvm())
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == entry.native_name:
            symbol.name = function.__name__
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    machine = _machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    # A process without Numba could resolve only C's own functions, and LLVM would abort it.
    declared = (symbol.name for symbol in module.functions if symbol.is_declaration)
    if needs := [name for name in declared if name != "sqrt" and not name.startswith("llvm.")]:
        raise TypeError(f"the kernel {function.__name__} allocates or raises: it needs {needs}")
    return bytes(machine.emit_object(module))
