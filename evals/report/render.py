"""Fill the templates. Every value is escaped, and the page's policy lets nothing run or load."""

import base64
import functools
import hashlib
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from manyways.core.text import clip, counted
from manyways.evals.report import wording
from manyways.evals.report.file import VERSION

_FOLDER = Path(__file__).parent
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


def render(template: str, *, subject: str, **values: object) -> str:
    """Render a page. `subject` goes in the stamp by which `file` knows the page again."""
    style = (_FOLDER / "style.css").read_text(encoding="utf-8")
    page = (
        _environment()
        .get_template(template)
        .render(
            version=VERSION,
            subject=subject,
            style=Markup(style),
            style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
            **values,
        )
    )
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", page)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        points=wording.points,
        interval=wording.interval,
        whole=wording.whole,
        dollars=wording.dollars,
        counted=counted,
        p_value=wording.p_value,
        clip=clip,
        shorten=wording.shorten,
        threshold=wording.threshold_of,
    )
    return environment
