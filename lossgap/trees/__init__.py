"""Compiled trees on binned columns. Importing this package loads numba."""
