"""The templates, which escape whatever is put into them."""

import base64
import hashlib
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined

from lossgap.questions.display import words

SCRIPT = resources.files(__package__).joinpath("page.js").read_text(encoding="utf-8")
_DIGEST = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
PAGE_POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_DIGEST}'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'"
)
"""The Content-Security-Policy of a page: its one script may run, and ask its own service."""


def render(template: str, **values: object) -> str:
    """`template` is a path within the package. Every template has `words`."""
    return _environment().get_template(template).render(words=words, **values)


def _without_controls(value: object) -> object:
    """Markup is the templates' own, and its parts have passed through here."""
    if not isinstance(value, str) or hasattr(value, "__html__"):
        return value
    return "\n".join(map(words.printable, value.split("\n")))


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("lossgap", ""),
        autoescape=True,
        finalize=_without_controls,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
