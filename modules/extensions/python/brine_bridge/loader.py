"""Loads the synced files by Salt's rules, and finds functions in them."""

from __future__ import annotations

import abc
import contextlib
import functools
import importlib.util
import inspect
import logging
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Callable

from salt.exceptions import CommandExecutionError

from . import failures
from .scope import current

log = logging.getLogger(__name__)

Function = Callable[..., Any]


@dataclass
class LoadedFile:
    """A file with no names failed or declined to load, or is loading still."""

    names: list[str] = field(default_factory=list)
    functions: dict[str, Function] = field(default_factory=dict)
    refusal: str = ""
    failed: bool = False


class ModuleSource(abc.ABC):
    """Where Python modules come from: the tree, or an installed Salt."""

    #: Says in a state's result where it ran.
    title = ""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        #: The state modules whose `mod_init` has said that it need not be called again.
        self.initialised: set[str] = set()

    @abc.abstractmethod
    def start_describing(self, kind: str, module: str) -> None: ...

    @abc.abstractmethod
    def globals_for(self, kind: str) -> dict[str, object]: ...

    @abc.abstractmethod
    def functions(self, kind: str, module: str) -> dict[str, Function]: ...

    @abc.abstractmethod
    def refusal(self, kind: str, module: str) -> str:
        """Why files that might have taken this module's name did not load."""

    def find(self, kind: str, name: str) -> Function | None:
        module, _, function = name.partition(".")
        return self.functions(kind, module).get(function)

    def require_function(self, kind: str, name: str) -> Function:
        function = self.find(kind, name)
        if function is None:
            refusal = self.refusal(kind, name.partition(".")[0])
            raise CommandExecutionError(f"'{name}' is not available. {refusal}".strip())
        return function


class Loader(ModuleSource):
    def __init__(self, folder: str, globals_for: Callable[[Loader, str], dict[str, object]]) -> None:
        super().__init__(folder)
        #: Salt's own modules, where this interpreter has them.
        self.library: ModuleSource | None = None
        self._globals_for = functools.lru_cache(maxsize=None)(globals_for)
        self.lock = threading.RLock()
        self._files: dict[str, LoadedFile] = {}
        self._candidates: dict[tuple[str, str], list[str]] = {}
        self._described: set[tuple[str, str]] = set()
        self._has_found_utilities = False

    def start_describing(self, kind: str, module: str) -> None:
        """Brine asks about a module once, and again only after `reload_modules`, when all files must run afresh."""
        with self.lock:
            if (kind, module) in self._described:
                self._described.clear()
                self._files.clear()
            self._described.add((kind, module))
            self._files = {path: file for path, file in self._files.items() if not file.refusal}

    def globals_for(self, kind: str) -> dict[str, object]:
        return self._globals_for(self, kind)

    def candidates(self, kind: str, module: str) -> list[LoadedFile]:
        """Every file that might have taken this module's name."""
        if (kind, module) not in self._candidates:
            self._candidates[kind, module] = current().ask("candidates", kind=kind, name=module)
        return [self.load(kind, path) for path in self._candidates[kind, module]]

    def functions(self, kind: str, module: str) -> dict[str, Function]:
        files = [file for file in self.candidates(kind, module) if module in file.names]
        if module in ("jinja_filter", "jinja_test"):
            return _registered_for_jinja(module)
        return {name: function for file in reversed(files) for name, function in file.functions.items()}

    def refusal(self, kind: str, module: str) -> str:
        return " ".join(file.refusal for file in self.candidates(kind, module)).strip()

    def load(self, kind: str, path: str, quietly: bool = False) -> LoadedFile:
        """A file that fails to load is passed over, as in Salt: it may be a rival to `service` meant for Windows."""
        with self.lock:
            if path not in self._files:
                self._files[path] = LoadedFile()
                try:
                    with self._loading(path):
                        self._files[path] = self._load(kind, path)
                except (Exception, SystemExit) as error:
                    self._files[path] = LoadedFile(refusal=failures.summarise(error, self.folder), failed=True)
                    if not quietly:
                        log.error("cannot load %s: %s", _shown(path), self._files[path].refusal)
            return self._files[path]

    def require(self, kind: str, path: str) -> LoadedFile:
        """Like `load`, but a failure is an error, and is not remembered: what the file lacked may yet be installed."""
        with self.lock:
            loaded = self.load(kind, path, quietly=True)
            if loaded.failed:
                del self._files[path]
                raise CommandExecutionError(loaded.refusal)
            return loaded

    def find_utilities(self) -> None:
        """Lets modules import what `utils_dirs` and `module_dirs` hold."""
        with self.lock:
            if not self._has_found_utilities:
                sys.path.extend(current().ask("utils_folders"))
                self._has_found_utilities = True

    @contextlib.contextmanager
    def _loading(self, path: str) -> Iterator[None]:
        # A file may import its siblings by name, but they never hide a real package.
        siblings = os.path.join(self.folder, os.path.dirname(_entry_of(path)))
        self.find_utilities()
        sys.path.append(siblings)
        importlib.invalidate_caches()
        try:
            with current().while_loading():
                yield
        finally:
            sys.path.remove(siblings)

    def _load(self, kind: str, path: str) -> LoadedFile:
        entry = os.path.basename(_entry_of(path))
        name = entry[: -len(".py")] if entry.endswith(".py") else entry
        module = self._execute(kind, f"salt.loaded.ext.{kind}.{name}", path)
        verdict = module.__virtual__() if hasattr(module, "__virtual__") else True
        verdict, reason = verdict if isinstance(verdict, tuple) else (verdict, None)
        if not verdict:
            return LoadedFile(refusal=f"{_shown(path)} declined to load" + (f": {reason}" if reason else "."))
        if hasattr(module, "__virtual__") and verdict != name:
            name = getattr(module, "__virtualname__", verdict if isinstance(verdict, str) else name)
        initialise = vars(module).get("__init__")
        if callable(initialise):
            initialise(current().data("opts"))
        return LoadedFile([name, *getattr(module, "__virtual_aliases__", ())], _public_functions(module))

    def _execute(self, kind: str, name: str, path: str) -> ModuleType:
        spec = importlib.util.spec_from_file_location(name, os.path.join(self.folder, path))
        if spec is None or spec.loader is None:
            raise ImportError(f"cannot load {_shown(path)}")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(module).update(self.globals_for(kind))
        spec.loader.exec_module(module)
        # Files set these to {} to quieten linters. Grains files, which get no __salt__ from Salt, build their own.
        own = {"__salt__": module.__salt__} if kind == "grains" else {}
        vars(module).update(self.globals_for(kind), **own)
        return module


def _entry_of(path: str) -> str:
    """A module's file, or its folder if it is a package."""
    return os.path.dirname(path) if os.path.basename(path) == "__init__.py" else path


def _shown(path: str) -> str:
    return path if os.path.isabs(path) else f"_{path}"


def _registered_for_jinja(decorator: str) -> dict[str, Function]:
    """What the tree's files have marked with this decorator, whether it is Brine's or that of a real Salt."""
    marker = getattr(importlib.import_module("salt.utils.decorators.jinja"), decorator)
    marked: dict[str, Function] = getattr(marker, f"salt_{decorator}s")
    return {name: function for name, function in marked.items() if _is_own_function(function)}


def _public_functions(module: ModuleType) -> dict[str, Function]:
    aliases: dict[str, str] = getattr(module, "__func_alias__", {})
    return {
        aliases.get(name, name): member
        for name, member in sorted(vars(module).items())
        if not name.startswith("_") and _is_own_function(member)
    }


def _is_own_function(member: object) -> bool:
    """What a file merely imported is no part of its interface."""
    if isinstance(member, functools.partial):
        return _is_own_function(member.func)
    return inspect.isfunction(member) and member.__module__.startswith("salt.loaded.")
