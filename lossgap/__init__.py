"""Which variables matter, and how sure are we?

These three names are the library's public surface; its modules are internal.
"""

from typing import TYPE_CHECKING, Any

from lossgap.errors import InputError

if TYPE_CHECKING:
    from lossgap.api import Result, importance

__all__ = ["InputError", "Result", "importance"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name not in __all__:
        raise AttributeError(f"module 'lossgap' has no attribute {name!r}")
    from lossgap import api

    return getattr(api, name)
