"""Brine renders the template, so Jinja2 is not needed. It brings its own `salt`, `grains`, `pillar` and `opts`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from typing import IO, Any, Callable

from brine_bridge.scope import current
from salt.exceptions import SaltException, SaltRenderError

from .stringutils import to_str


def _render(engine: str, text: str, context: Mapping[str, object]) -> str:
    variables = {name: value for name, value in context.items() if name != "salt"}
    try:
        return str(current().ask("render_text", engine=engine, text=text, variables=variables))
    except SaltException as error:
        raise SaltRenderError(error) from None


def render_jinja_tmpl(tmplstr: str, context: Mapping[str, object], tmplpath: str | None = None) -> str:  # noqa: ARG001
    return _render("jinja", tmplstr, context)


def _engine(name: str) -> Callable[..., dict[str, object]]:
    def render(
        tmplsrc: str | IO[Any],
        from_str: bool = False,
        to_str: bool = False,
        context: Mapping[str, object] | None = None,
        tmplpath: str | None = None,
        **variables: object,
    ) -> dict[str, object]:
        """Its `data` is the text with `to_str`, and otherwise the path of a private file that holds it."""
        source = tmplsrc if from_str and isinstance(tmplsrc, str) else _read(tmplsrc, tmplpath)
        text = _render(name, source, {**variables, **(context or {})})
        if to_str:
            return {"result": True, "data": text}
        with tempfile.NamedTemporaryFile(delete=False) as file:
            file.write(text.encode())
        return {"result": True, "data": file.name}

    return render


def _read(source: str | IO[Any], folder: str | None) -> str:
    if not isinstance(source, str):
        return to_str(source.read())
    with open(os.path.join(folder or "", source), "rb") as file:
        return to_str(file.read())


JINJA = _engine("jinja")
TEMPLATE_REGISTRY = {"jinja": JINJA, "py": _engine("py")}
