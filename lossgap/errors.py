"""The one error that bad input raises, and helpers to word it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The table or the spec cannot be used. `code` is stable; `detail` says what to do."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


def quote(text: object, longest: int = 60) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= longest else shown[:longest] + "...")


def listing(names: Iterable[object], most: int = 12) -> str:
    quoted = [quote(name) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def suggestion(wrong: object, valid: Iterable[str]) -> str:
    """Offer the nearest valid name, or list them when none is near."""
    by_lower_case = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(str(wrong)[:200].lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {quote(by_lower_case[nearest[0]])}?"
    return f"Choose from {listing(by_lower_case.values(), most=25)}."
