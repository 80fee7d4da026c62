"""Salt's modules and those of saltext packages, found by Salt's own loader."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Dict

from brine_bridge.dunders import States
from brine_bridge.loader import Function, Loader, ModuleSource
from brine_bridge.scope import ScopedDict, current

from .installed import salt
from .links import file_client
from .options import Options

#: Each kind's folder in Salt, and the tag by which its loader goes.
_TAGS = {
    "modules": "module",
    "states": "states",
    "utils": "utils",
    "renderers": "render",
    "serializers": "serializers",
    "beacons": "beacons",
    "returners": "returner",
    "pillar": "pillar",
    "tops": "top",
    "sdb": "sdb",
    "runners": "runners",
}

#: The tree's code of these kinds is loaded by Salt too. That of the others is found through Brine.
_TREE_KINDS = ("renderers", "serializers", "beacons", "returners", "tops", "sdb")

#: These work on the keys, caches, sockets and jobs of a Salt daemon. There is none, so their answers would be wrong.
_DAEMON_MODULES = {
    "modules": {"beacons", "event", "mine", "minion", "publish", "saltutil", "schedule", "state", "sys"},
    "states": {"salt"},
    "runners": {"auth", "cache", "event", "fileserver", "git_pillar", "jobs", "manage", "match", "mine", "pillar"}
    | {"pki", "reactor", "salt", "saltutil", "state", "survey"},
}

_NAMING = re.compile(rb"^__virtual(?:name|_aliases)__\b[^=]*=\s*([(\[][^)\]]*|.*)", re.MULTILINE)
_VIRTUAL_BODY = re.compile(rb"^def __virtual__\b.*(?:\n(?:[ \t#].*)?)*", re.MULTILINE)


@functools.lru_cache(maxsize=None)
def _virtual_names(path: str) -> frozenset[str]:
    """The names that a file may take besides its own."""
    try:
        with open(os.path.join(path, "__init__.py") if os.path.isdir(path) else path, "rb") as file:
            source = file.read()
    except OSError:
        return frozenset()
    returned = re.findall(rb"""\breturn[ (]+(["']\w+["'])""", b"".join(_VIRTUAL_BODY.findall(source)))
    quoted = re.findall(rb"""["'](\w+)["']""", b" ".join(_NAMING.findall(source) + returned))
    return frozenset(name.decode() for name in quoted)


class _SaltLoader(salt.loader.LazyLoader):  # type: ignore[misc]
    def _iter_files(self, mod_name: str) -> Iterator[str]:
        """Salt would import every file that it has to learn that a name is in none, which takes seconds."""
        if mod_name in self.file_mapping:
            yield mod_name
        for name, (path, *_) in list(self.file_mapping.items()):
            if name != mod_name and mod_name in _virtual_names(path):
                yield name

    def _process_virtual(self, mod: ModuleType, *args: object) -> Any:
        """The first step after the loader has given a module a copy of the options, which would go stale."""
        vars(mod)["__opts__"] = Options(vars(mod).get("__orig_opts__"))
        if self.tag == "states":
            vars(mod)["__env__"] = current().saltenv
        return super()._process_virtual(mod, *args)

    def functions_of(self, module: str) -> dict[str, Function]:
        for file in self._iter_files(module):
            if file not in self.loaded_files:
                self._load_module(file)
        prefix = f"{module}."
        return {name[len(prefix) :]: self[name] for name in list(self._dict) if name.startswith(prefix)}

    def refusal_of(self, module: str) -> str:
        declined = [self.missing_modules[file] for file in self._iter_files(module) if file in self.missing_modules]
        reasons = dict.fromkeys(str(reason).rstrip(". ") for reason in declined if reason)
        return ("; ".join(reasons) or "it needs a program or library that is not installed") if declined else ""

    def retry_declined(self) -> None:
        self.loaded_files.difference_update(self.missing_modules)
        self.missing_modules.clear()


class _Context(Dict[Any, Any]):
    """`__context__`, from which Salt's `cmd` functions take the `runas` of the state that is running."""

    def get(self, key: Any, default: Any = None) -> Any:
        return current().data("low").get(key, default) if key == "runas" else super().get(key, default)


class Library(ModuleSource):
    title = f"Salt {salt.version.__version__}"

    def __init__(self, tree: Loader) -> None:
        super().__init__(tree.folder)
        self._tree = tree
        self._loaders: dict[str, _SaltLoader] = {}
        self._functions: dict[tuple[str, str], dict[str, Function]] = {}
        self.context = _Context()

    def start_describing(self, kind: str, module: str) -> None:  # noqa: ARG002
        """Brine asks again about a module that declined, since an earlier state may have installed what it needs."""
        with self._tree.lock:
            self._functions.clear()
            for loader in self._loaders.values():
                loader.retry_declined()

    def globals_for(self, kind: str) -> dict[str, object]:
        return self._tree.globals_for(kind)

    def functions(self, kind: str, module: str) -> dict[str, Function]:
        if module in _DAEMON_MODULES.get(kind, ()):
            return {}
        # One lock for the tree's files and Salt's, since each may load the other.
        with self._tree.lock, current().while_loading():
            if (kind, module) not in self._functions:
                self._functions[kind, module] = self.loader(kind).functions_of(module)
            return self._functions[kind, module]

    def refusal(self, kind: str, module: str) -> str:
        if module in _DAEMON_MODULES.get(kind, ()):
            return f"Salt's '{module}' module works only inside Salt's own daemons."
        reason = "" if self.functions(kind, module) else self.loader(kind).refusal_of(module)
        return reason and f"{self.title} has '{module}', which did not load: {reason}."

    def loader(self, kind: str) -> _SaltLoader:
        with self._tree.lock:
            if kind not in self._loaders:
                self._loaders[kind] = self._open(kind)
            return self._loaders[kind]

    def _open(self, kind: str) -> _SaltLoader:
        # A loader that has `test` writes it to a module's options at each call.
        opts = {key: value for key, value in current().data("opts").items() if key not in ("test", "pillar")}
        folders = salt.loader._module_dirs(opts, kind, _TAGS[kind], load_extensions=kind != "utils")
        pack = {
            **self.globals_for(kind),
            "__states__": States(self._tree, "states"),
            "__serializers__": None if kind == "serializers" else self.loader("serializers"),
            "__low__": ScopedDict("low"),
            "__proxy__": {},
            "__file_client__": file_client(opts),
            "__instance_id__": str(os.getpid()),
            "__user__": opts["user"],
        }
        return _SaltLoader(
            [os.path.join(self.folder, kind), *folders] if kind in _TREE_KINDS else folders,
            opts,
            tag=_TAGS[kind],
            pack=pack,
            _only_pack_properly_namespaced_functions=kind != "utils",
        )
