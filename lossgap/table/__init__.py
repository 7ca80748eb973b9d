"""From a file or a frame to a typed table: source -> grid of cells -> typed columns."""

from lossgap.table.model import Column, Table
from lossgap.table.reading import read_table

__all__ = ["Column", "Table", "read_table"]
