"""Runs one of Salt's renderers as a stage of Brine's pipeline, or one of its engines on a managed file."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from brine_bridge.scope import current
from salt.exceptions import SaltRenderError

from . import sources
from .installed import salt
from .library import Library

#: pyobjects, pydsl and stateconf keep the file that they are rendering in globals.
_one_at_a_time = threading.Lock()


def render_stage(
    library: Library, renderer: str, argline: str, file: str, source: object, variables: dict[str, Any]
) -> object:
    function = library.require_function("renderers", f"{renderer}.render")
    saltenv, sls = variables.pop("saltenv"), variables.pop("sls", "")
    keywords: dict[str, object] = {"renderers": _Renderers(library), "tmplpath": file}
    if argline:
        keywords["argline"] = argline
    # stateconf gives a `context` of its own to the renderer that it calls, and pydsl makes a global of each keyword.
    keywords.update(variables if renderer in ("stateconf", "pydsl") else {"context": variables})
    keywords.pop("tplpath", None)
    with _without_excerpts(), _own_file_cache(), _setting_for(renderer, library):
        result = function(io.StringIO(source) if isinstance(source, str) else source, saltenv, sls, **keywords)
    if renderer == "pydsl":
        del result[f"_slsmod_{sls}"]  # It holds the Python module itself, for other pydsl files to import.
    return result.getvalue() if isinstance(result, io.StringIO) else result


def render_template(library: Library, renderer: str, source: str, variables: dict[str, Any]) -> object:
    engine = importlib.import_module("salt.utils.templates").TEMPLATE_REGISTRY.get(renderer)
    if engine is None:
        raise SaltRenderError(f"neither Brine nor {library.title} has the template engine '{renderer}'")
    data = {name: current().data(name) for name in ("grains", "pillar", "opts")}
    with _without_excerpts(), _own_file_cache():
        functions = library.globals_for("modules")["__salt__"]
        result = engine(source, from_str=True, to_str=True, salt=functions, context=variables, **data)
        if not result["result"]:
            raise SaltRenderError(result["data"])
    return result["data"]


class _Renderers(Mapping[str, Any]):
    """For a renderer that calls others."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def __getitem__(self, name: str) -> Any:
        return self._library.functions("renderers", name)["render"]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in sources.modules_in(self._library.folders("renderers")) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@contextlib.contextmanager
def _without_excerpts() -> Iterator[None]:
    """Salt's messages quote the lines around a fault, and the lines of a pillar file are secrets."""
    try:
        yield
    except salt.exceptions.SaltException as error:
        lines = str(error).split("\n\n---")[0].splitlines()
        kept = [line.strip() for line in lines if not re.match(r"$|    |Traceback|  File .*\.py\"", line)]
        raise SaltRenderError(" ".join(kept)) from None


@contextlib.contextmanager
def _own_file_cache() -> Iterator[None]:
    """Includes are read from the file client's cache. A pillar's must not stay there, nor meet another tree's."""
    opts = current().data("opts")
    with tempfile.TemporaryDirectory(dir=opts["cachedir"]) as folder:
        # With `local`, mako would read `file_roots` by itself.
        opts.update(cachedir=folder, file_client="remote")
        yield


@contextlib.contextmanager
def _setting_for(renderer: str, library: Library) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if renderer in ("pyobjects", "pydsl", "stateconf"):
            stack.enter_context(_one_at_a_time)
        if renderer == "pyobjects":
            stack.callback(importlib.import_module("salt.utils.pyobjects").Registry.empty)
            if "pyobjects_states" not in library.context:
                library.context["pyobjects_states"] = _state_names(library)
        if renderer == "pydsl":
            _detach_pydsl(library)
        yield


def _state_names(library: Library) -> dict[str, set[str]]:
    """pyobjects would load every state module of Salt's to learn these, and still lack Brine's and the tree's."""
    names: dict[str, set[str]] = {}
    for module, path in sources.modules_in(library.folders("states")):
        names.setdefault(module, set()).update(sources.function_names(path))
    for name in current().ask("names", kind="states"):
        module, _, function = name.partition(".")
        names.setdefault(module, set()).add(function)
    return {module: functions for module, functions in names.items() if re.fullmatch(r"_*[A-Za-z]\w*", module)}


class _IncludedFile:
    def __getattr__(self, name: str) -> object:
        raise SaltRenderError(f"'{name}' cannot be read from an included file: Brine renders each pydsl file by itself")


def _detach_pydsl(library: Library) -> None:
    """pydsl reaches into Salt's compiler. Brine's compiler takes its includes as it takes those of any other file."""
    pydsl: Any = importlib.import_module("salt.utils.pydsl")

    def include(sls: Any, *names: str, saltenv: str | None = None, **_kwargs: object) -> object:
        sls.includes.extend((saltenv or sls.saltenv, name) for name in names)
        return _IncludedFile() if len(names) == 1 else [_IncludedFile() for _ in names]

    pydsl.Sls.include = include
    state = SimpleNamespace(functions=library.globals_for("modules")["__salt__"])
    highstate = SimpleNamespace(building_highstate={}, _pydsl_all_decls={}, _pydsl_render_stack=[], state=state)
    pydsl.HighState = SimpleNamespace(get_active=lambda: highstate)
