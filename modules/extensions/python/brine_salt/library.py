"""Salt's modules and those of saltext packages, found by Salt's own loader."""

from __future__ import annotations

import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from brine_bridge.dunders import States
from brine_bridge.loader import Function, Loader, ModuleSource
from brine_bridge.scope import ScopedDict, current

from . import sources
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
    "engines": "engines",
}

#: The tree's code of these kinds is loaded by Salt too. That of the others is found through Brine.
_TREE_KINDS = ("renderers", "serializers", "beacons", "returners", "tops", "sdb")

_MASTER_RUNNERS = {"auth", "cache", "event", "fileserver", "git_pillar", "jobs", "manage", "match", "mine", "pillar"}
_MASTER_RUNNERS |= {"pki", "reactor", "salt", "saltutil", "state", "survey"}

#: These work on the keys, caches, sockets and jobs of a Salt daemon. There is none, so their answers would be wrong.
_DAEMON_MODULES = {
    "modules": {"beacons", "event", "mine", "minion", "publish", "saltutil", "schedule", "state", "sys"},
    "states": {"salt"},
    "runners": _MASTER_RUNNERS,
    "engines": {"reactor", "stalekey", "thorium"},
}


class _SaltLoader(salt.loader.LazyLoader):  # type: ignore[misc]
    def _iter_files(self, mod_name: str) -> Iterator[str]:
        """Salt would import every file that it has to learn that a name is in none, which takes seconds."""
        if mod_name in self.file_mapping:
            yield mod_name
        for name, (path, *_) in list(self.file_mapping.items()):
            if name != mod_name and mod_name in sources.virtual_names(path):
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


class _Context(ScopedDict):
    """`__context__`."""

    def __init__(self) -> None:
        super().__init__("context")
        self._shared: dict[Any, Any] = {}

    def value(self) -> Any:
        own = current().context
        return self._shared if own is None else own

    def get(self, key: Any, default: Any = None) -> Any:
        # This is where Salt's `cmd` functions look for the `runas` of the state that is running.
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

    def defines(self, kind: str, name: str) -> bool:
        """Whether it has the function, even if its module declines to load here. Nothing is run or written."""
        module, _, function = name.partition(".")
        files = (path for each, path in sources.modules_in(self.folders(kind)) if each == module)
        is_offered = module not in _DAEMON_MODULES.get(kind, ())
        return is_offered and any(function in sources.function_names(path) for path in files)

    def folders(self, kind: str) -> list[str]:
        own = current().ask("data", name="opts")
        opts = {
            key: [dirs] if isinstance(dirs, str) else dirs
            for key, dirs in own.items()
            if key.endswith("_dirs") and dirs
        }
        found: list[str] = salt.loader._module_dirs(opts, kind, _TAGS[kind], load_extensions=kind != "utils")
        return [os.path.join(self.folder, kind), *found] if kind in _TREE_KINDS else found

    def loader(self, kind: str) -> _SaltLoader:
        with self._tree.lock:
            if kind not in self._loaders:
                self._loaders[kind] = self._open(kind)
            return self._loaders[kind]

    def _open(self, kind: str) -> _SaltLoader:
        # A loader that has `test` writes it to a module's options at each call.
        opts = {key: value for key, value in current().data("opts").items() if key not in ("test", "pillar")}
        client = file_client(opts)
        client.opts = Options()
        pack = {
            **self.globals_for(kind),
            "__states__": States(self._tree, "states"),
            "__serializers__": None if kind == "serializers" else self.loader("serializers"),
            "__low__": ScopedDict("low"),
            "__proxy__": {},
            "__file_client__": client,
            "__instance_id__": str(os.getpid()),
            "__user__": opts["user"],
        }
        return _SaltLoader(
            self.folders(kind),
            opts,
            tag=_TAGS[kind],
            pack=pack,
            _only_pack_properly_namespaced_functions=kind != "utils",
        )
