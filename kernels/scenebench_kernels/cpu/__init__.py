"""Numba kernels. They check nothing: the public functions do."""
