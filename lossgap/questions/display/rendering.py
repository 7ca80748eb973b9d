"""The templates, which escape whatever is put into them."""

import base64
import hashlib
import re
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from lossgap.questions.display import words

SCRIPT = resources.files(__package__).joinpath("page.js").read_text(encoding="utf-8")
_DIGEST = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
PAGE_POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_DIGEST}'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'"
)
"""The Content-Security-Policy of a page: its one script may run, and ask its own service."""
_LETTER = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # Hebrew, Arabic and their neighbours
RIGHT_TO_LEFT = re.compile(rf"([{_LETTER}](?:[{_LETTER}\d_ '\"/\u200c-]*[{_LETTER}])?[\d_]*)")


def render(template: str, **values: object) -> str:
    """`template` is a path within the package. Every template has `words` and `script`."""
    return (
        _environment().get_template(template).render(words=words, script=Markup(SCRIPT), **values)
    )


@pass_context
def _as_text(context: Context, value: object) -> object:
    """Without control characters, and with right-to-left words kept from turning their neighbours.

    Markup is the templates' own, and its parts have passed through here. So `| e` leaves a value as
    it is, for an attribute or for text that is to be copied.
    """
    if not isinstance(value, str) or hasattr(value, "__html__"):
        return value
    text = "\n".join(map(words.printable, value.split("\n")))
    isolated = "\u2067{}\u2069" if str(context.name).endswith(".svg") else "<bdi>{}</bdi>"
    parts = RIGHT_TO_LEFT.split(text)
    return Markup("").join(
        Markup(isolated).format(it) if at % 2 else it for at, it in enumerate(parts)
    )


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("lossgap", ""),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
