"""`plugins new`: writing a small plugin package that works."""

from .writing import new_plugin

__all__ = ["new_plugin"]
