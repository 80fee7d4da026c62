"""Reads from a file's text what it imports that this interpreter lacks, so that it can be run by one that has it."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
from collections.abc import Iterator
from types import ModuleType


def missing_imports(folder: str, files: list[str], source: str) -> list[str]:
    """The dotted names that `source`, these files, and the files of the tree that they use, would not find."""
    missing: set[str] = set()
    unread = [os.path.join(folder, file) for file in files]
    seen: set[str] = set()

    def scan(text: str | bytes, directories: list[str]) -> None:
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            return  # Running it reports this, with the line.
        for name in _imported_names(tree):
            top = name.partition(".")[0]
            if not _resolves(name):
                missing.add(name)
            elif top != "salt":
                own = [path for directory in directories for path in _files_of(directory, top)]
                unread.extend(own)
                if not own and not is_importable(top):
                    missing.add(top)
        for name in _utilities_used(tree):
            own = _files_of(os.path.join(folder, "utils"), name.partition(".")[0])
            unread.extend(own)
            if not own and not _resolves(f"salt.utils.{name}"):
                missing.add(f"salt.utils.{name}")

    scan(source.lstrip("\ufeff"), [os.path.join(folder, "utils")])
    while unread:
        path = unread.pop()
        if path in seen:
            continue
        seen.add(path)
        if os.path.basename(path) == "__init__.py":
            unread.extend(_files_of(*os.path.split(os.path.dirname(path))))
        kind = os.path.relpath(path, folder).split(os.sep)[0]
        siblings = os.path.dirname(path) if kind == os.pardir else os.path.join(folder, kind)
        with open(path, "rb") as file:
            scan(file.read(), [siblings, os.path.join(folder, "utils")])
    return sorted(missing)


def is_importable(package: str) -> bool:
    try:
        return importlib.util.find_spec(package) is not None
    except ValueError:
        return True  # It is imported already, and has no spec.


def _files_of(directory: str, module: str) -> list[str]:
    base = os.path.join(directory, module)
    inside = (os.path.join(parent, name) for parent, _, names in os.walk(base) for name in names)
    return [path for path in (f"{base}.py", *inside) if path.endswith(".py") and os.path.isfile(path)]


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """What is imported, and then each attribute that is read from it."""
    bound: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield alias.name
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            for alias in node.names:
                name = node.module if alias.name == "*" else f"{node.module}.{alias.name}"
                bound[alias.asname or alias.name] = name
                yield name
    for node in ast.walk(tree):
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if attributes and isinstance(node, ast.Name) and node.id in bound:
            yield ".".join([bound[node.id], *attributes])


def _utilities_used(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and node.value.id == "__utils__":
            # Before Python 3.9 the key is wrapped in another node.
            keys = (each.value for each in ast.walk(node.slice) if isinstance(each, ast.Constant))
            yield from (key for key in keys if isinstance(key, str) and "." in key)


def _resolves(name: str) -> bool:
    """False for a name under `salt` that Brine's package lacks. No other package is imported to find out."""
    top, *rest = name.split(".")
    if top != "salt":
        return True
    found: object = importlib.import_module(top)
    for attribute in rest:
        if not isinstance(found, ModuleType):
            break
        if not hasattr(found, attribute):
            return False
        found = getattr(found, attribute)
    return True
