"""Names for the array types that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Nodes = NDArray[np.int32]
Masks = NDArray[np.uint64]
Columns = tuple[int, ...]
"""A set of columns, as their positions in ascending order."""
