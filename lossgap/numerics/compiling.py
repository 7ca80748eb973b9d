"""The adapter to numba, and the only file that uses its private parts."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.core import config
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, register_jitable
from numba.misc.appdirs import AppDirs

__all__ = ["add_pair", "compiled", "has_cache", "trailing_zeros"]

F = TypeVar("F", bound=Callable[..., Any])


def compiled(signature: object = None, inner: bool = False) -> Callable[[F], F]:
    """Numba's decorator, typed. With a signature it compiles on import, so that no job waits.
    Without one it is a helper, compiled only into its callers, which takes far less time.

    An `inner` function allocates nothing, and so skips the reference counts of its arrays,
    which in a tree's small nodes cost more than the work.

    Numba's cache notices a change only in a function's own file, so compiled functions call
    each other by name only within a file.
    """
    options = {"error_model": "numpy", "_nrt": not inner, "forceinline": inner, "nogil": True}
    if signature is None:
        return cast(Callable[[F], F], register_jitable(**options))
    return cast(Callable[[F], F], njit(signature, cache=has_cache(), **options))


@intrinsic  # type: ignore[untyped-decorator]
def _add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, given: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        data = context.make_array(array)(context, builder, given[0]).data
        place = builder.bitcast(builder.gep(data, [given[1]]), pair.as_pointer())
        addend = pair(None)
        for lane, value in enumerate(given[2:]):
            addend = builder.insert_element(addend, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(place, align=8), addend), place, align=8)

    return types.void(array, types.uint64, types.float64, types.float64), generate


add_pair = cast(Callable[[Any, Any, float, float], None], _add_pair)
"""In compiled code: add two numbers to an array of floats at an index and the next, in one step."""


@cache
def has_cache() -> bool:
    """Numba writes beside the source or under the home folder. If both are read-only, it gets a
    temporary folder, which child processes share, with a copy of what an image has compiled.
    """
    try:
        njit(cache=True)(compiled)
    except RuntimeError:
        try:
            os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="lossgap-")
        except OSError:
            return False
        atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)
        with suppress(OSError):
            compiled_before = AppDirs("numba", appauthor=False).user_cache_dir
            shutil.copytree(compiled_before, os.environ["NUMBA_CACHE_DIR"], dirs_exist_ok=True)
        config.reload_config()
    return True
