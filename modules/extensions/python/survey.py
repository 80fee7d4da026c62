"""Prints as JSON what some synced files define and what they import in vain. None of them is run."""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Iterator

import salt.version
from brine_bridge.imports import missing_imports

# These are answered by a running job, and there is none.
vars(salt)["modules"] = object()
vars(salt.version).update(__version__="", __version_info__=())


def survey(folder: str, file: str) -> dict[str, object]:
    with open(os.path.join(folder, file), "rb") as source:
        try:
            tree = ast.parse(source.read())
        except (SyntaxError, ValueError) as error:
            fault = {"message": getattr(error, "msg", str(error)), "line": getattr(error, "lineno", None) or 1}
            return {"functions": [], "missing": [], "fault": fault}
    optional = {name for node in ast.walk(tree) if isinstance(node, ast.Try) for name in _imported_in(node)}
    missing = [name for name in missing_imports(folder, [file], "") if not _is_under(name, optional)]
    return {
        "functions": sorted(set(_defined_in(tree))),
        "missing": [name for name in missing if not _is_under(name, set(missing) - {name})],
    }


def _is_under(name: str, packages: set[str]) -> bool:
    return any(name == package or name.startswith(f"{package}.") for package in packages)


def _imported_in(block: ast.AST) -> Iterator[str]:
    for node in ast.walk(block):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name if name.startswith("salt.") else name.partition(".")[0] for name in names)


def _defined_in(block: ast.AST) -> Iterator[str]:
    """The public names that may be functions: those defined, assigned to, or given by `__func_alias__`."""
    for node in ast.iter_child_nodes(block):
        names = []
        if isinstance(node, ast.FunctionDef):
            names = [node.name, *_names_in_jinja(node)]
        elif isinstance(node, ast.Assign):
            names = [target.id for target in node.targets if isinstance(target, ast.Name)]
            if "__func_alias__" in names:
                names = [str(each.value) for each in ast.walk(node.value) if isinstance(each, ast.Constant)]
        elif isinstance(node, (ast.If, ast.Try, ast.ExceptHandler)):
            names = list(_defined_in(node))
        yield from (name for name in names if not name.startswith("_"))


def _names_in_jinja(function: ast.FunctionDef) -> Iterator[str]:
    for decorator in function.decorator_list:
        if "jinja_" in ast.dump(decorator):
            yield from (str(each.value) for each in ast.walk(decorator) if isinstance(each, ast.Constant))


json.dump([survey(os.path.abspath(sys.argv[1]), file) for file in sys.argv[2:]], sys.stdout)
