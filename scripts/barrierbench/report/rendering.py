"""Filling in the templates."""

import base64
from collections.abc import Mapping
from pathlib import Path

import jinja2
from markupsafe import Markup

from barrierbench.report.escapes import fenced, markdown_text


def data_address(text: str, kind: str = "image/svg+xml") -> str:
    return f"data:{kind};base64," + base64.b64encode(text.encode(errors="replace")).decode()


def in_markdown(value: object) -> str:
    return value if isinstance(value, Markup) else markdown_text(value)


def render(name: str, context: Mapping[str, object]) -> str:
    is_html = name.endswith(".html")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=is_html,
        finalize=None if is_html else in_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["data_address"] = data_address
    environment.filters["fenced"] = lambda text: Markup(fenced(text))
    return environment.get_template(name).render(context)
