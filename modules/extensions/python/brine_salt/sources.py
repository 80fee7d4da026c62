"""What the text of Salt's modules says they define. It holds even for a module that cannot load on this host."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator

_NAMING = re.compile(r"^__virtual(?:name|_aliases)__\b[^=]*=\s*([(\[][^)\]]*|.*)", re.MULTILINE)
_VIRTUAL_BODY = re.compile(r"^def __virtual__\b.*(?:\n(?:[ \t#].*)?)*", re.MULTILINE)
_FUNCTION = re.compile(r"^(?:def +|(?=\w+ *= *[\w.]*(?:alias|namespaced)_function))([a-zA-Z]\w*)", re.MULTILINE)
_ALIASES = re.compile(r"^__func_alias__\b[^}]*", re.MULTILINE)
_QUOTED = re.compile(r"""["'](\w+)["']""")


def _text(path: str) -> str:
    try:
        with open(os.path.join(path, "__init__.py") if os.path.isdir(path) else path, encoding="latin-1") as file:
            return file.read()
    except OSError:
        return ""


@functools.lru_cache(maxsize=None)
def virtual_names(path: str) -> frozenset[str]:
    """The names that a file may take besides its own."""
    text = _text(path)
    returned = re.findall(r"""\breturn[ (]+(["']\w+["'])""", "".join(_VIRTUAL_BODY.findall(text)))
    return frozenset(_QUOTED.findall(" ".join(_NAMING.findall(text) + returned)))


def function_names(path: str) -> set[str]:
    text = _text(path)
    pairs = _QUOTED.findall("".join(_ALIASES.findall(text)))
    aliases = dict(zip(pairs[::2], pairs[1::2]))
    return {aliases.get(name, name) for name in _FUNCTION.findall(text)}


def modules_in(folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each name that a module may take, with its file. Those for Windows and macOS are left out."""
    for folder in filter(os.path.isdir, folders):
        for entry in sorted(os.listdir(folder)):
            name, suffix = os.path.splitext(entry)
            if suffix in ("", ".py") and not name.startswith(("_", "win_", "mac_")):
                path = os.path.join(folder, entry)
                yield from ((each, path) for each in {name, *virtual_names(path)})
