"""A package's names, loaded on first use: a caller waits only for the libraries that it needs."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module


def on_first_use(package: str, modules: Mapping[str, Collection[str]]) -> Callable[[str], object]:
    """The `__getattr__` of a package whose `modules` hold these names."""

    def load(name: str) -> object:
        for module, names in modules.items():
            if name in names:
                return getattr(import_module(f".{module}", package), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
