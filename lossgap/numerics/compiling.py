"""The adapter to numba, and the only file that uses its private parts."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

__all__ = ["compiled", "trailing_zeros"]

F = TypeVar("F", bound=Callable[..., Any])


def compiled(signature: object = None, inner: bool = False) -> Callable[[F], F]:
    """Numba's decorator, typed. With a signature it compiles on import, so that no job waits.

    An `inner` function allocates nothing, and so skips the reference counts of its arrays,
    which in a tree's small nodes cost more than the work.

    Numba's cache notices a change only in a function's own file, so compiled functions call
    each other by name only within a file.
    """
    options = {"cache": True, "error_model": "numpy", "_nrt": not inner, "forceinline": inner}
    return cast(Callable[[F], F], njit(signature, **options))
