"""The query of every list."""

from pydantic import Field

from lossgap.validation import Strict


class Paging(Strict):
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    """The `next` of the page before."""
