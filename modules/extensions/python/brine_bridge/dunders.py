"""The globals that Salt gives to a module: `__salt__`, `__grains__` and the rest."""

from __future__ import annotations

import abc
import importlib
import inspect
from collections.abc import Iterator
from typing import Any, Callable, Mapping

from brine_clients.events import MasterEvent

from .loader import Function, Loader
from .scope import LowState, ScopedDict, current
from .wire import is_plain


def globals_for(loader: Loader, kind: str) -> dict[str, object]:
    supplied: dict[str, object] = {
        "__salt__": Functions(loader, "modules"),
        "__runners__": Runners(loader, "runners"),
        "__utils__": Utilities(loader, "utils"),
        "__grains__": ScopedDict("grains"),
        "__pillar__": ScopedDict("pillar"),
        "__opts__": ScopedDict("opts"),
        "__context__": {} if kind == "modules" else loader.globals_for("modules")["__context__"],
    }
    if kind == "runners":
        supplied.update(__salt__=Runners(loader, "runners"), __jid_event__=RunnerEvents())
    if kind == "states":
        supplied.update(__states__=States(loader, "states"), __low__=ScopedDict("low"), __lowstate__=LowState())
        supplied["__running__"] = ScopedDict("running")
    return supplied


class FunctionTable(Mapping[str, Function]):
    """The tree's Python functions are called directly, so their exceptions and objects arrive as they are."""

    def __init__(self, loader: Loader, kind: str) -> None:
        self._loader = loader
        self._kind = kind

    @abc.abstractmethod
    def _elsewhere(self, name: str) -> Function | None: ...

    def _in_salt(self, name: str) -> Function | None:
        library = self._loader.library
        return None if library is None else library.find(self._kind, name)

    def value(self) -> FunctionTable:
        """Salt's globals are wrappers, and this is how its code gets at what they hold."""
        return self

    def missing_fun_string(self, name: str) -> str:
        return f"'{name}' is not available."

    def __getitem__(self, name: str) -> Function:
        found = self._loader.find(self._kind, name) or self._elsewhere(name) or self._in_salt(name)
        if found is None:
            raise KeyError(name)
        return found

    def __getattr__(self, module: str) -> _Module:
        if module.startswith("_"):
            raise AttributeError(module)
        return _Module(self, module)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        yield from current().ask("names", kind=self._kind)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Functions(FunctionTable):
    def _elsewhere(self, name: str) -> Function | None:
        return brine_function(name, native=False, in_salt=self._in_salt if self._loader.library else None)


class Runners(FunctionTable):
    """In a runner `__salt__` holds runners, and the one called `salt.cmd` leads to the execution functions."""

    def _elsewhere(self, name: str) -> Function | None:
        def cmd(fun: str, *args: object, **kwargs: object) -> Any:
            return Functions(self._loader, "modules")[fun](*args, **kwargs)

        if name == "salt.cmd":
            return cmd
        return brine_runner(name) if current().ask("has_runner", name=name) else None

    def __iter__(self) -> Iterator[str]:
        raise TypeError("the runners cannot be listed")


class RunnerEvents:
    """`__jid_event__`, by which a runner tells of its progress."""

    def fire_event(self, data: Mapping[str, object], tag: str) -> None:
        MasterEvent(listen=False).fire_event(data, f"salt/run/{current().data('jid')}/{tag}")


class States(FunctionTable):
    def _elsewhere(self, name: str) -> Function | None:
        if not current().ask("has", kind="states", name=name):
            return None

        def state(*args: object, **kwargs: object) -> Any:
            # Only Salt's own signature says what its arguments are in order.
            original = self._in_salt(name) if len(args) > 1 else None
            if original is not None:
                args, kwargs = (), {**dict(zip(inspect.signature(original).parameters, args)), **kwargs}
            return current().ask("state", name=name, args=list(args), kwargs=_without_job_fields(kwargs))

        return state


class Utilities(FunctionTable):
    def _elsewhere(self, name: str) -> Function | None:
        if self._loader.library is not None:
            return None
        module, _, function = name.partition(".")
        try:
            return getattr(importlib.import_module(f"salt.utils.{module}"), function, None)
        except ImportError:
            return None

    def __iter__(self) -> Iterator[str]:
        raise TypeError("__utils__ cannot be listed")


class _Module:
    """For `__salt__.cmd.run(...)`."""

    def __init__(self, table: FunctionTable, module: str) -> None:
        self._table = table
        self._module = module

    def __getattr__(self, function: str) -> Function:
        try:
            return self._table[f"{self._module}.{function}"]
        except KeyError:
            raise AttributeError(f"'{self._module}.{function}' is not available") from None


def brine_function(name: str, native: bool, in_salt: Callable[[str], Function | None] | None = None) -> Function | None:
    """A function that is not written in Python. With `native`, the built-in one even where the tree overrides it."""
    if not current().ask("has", kind="modules", name=name, native=native):
        return None

    def function(*args: object, **kwargs: object) -> Any:
        call = {"name": name, "args": list(args), "kwargs": _without_job_fields(kwargs), "native": native}
        if in_salt is not None:
            # Salt's modules pass each other callbacks, and arguments that no tree uses. Its own function takes those.
            results = current().ask("call_if_fits", **call) if is_plain(call) else []
            if results:
                return results[0]
            original = in_salt(name)
            if original is not None:
                return original(*args, **kwargs)
        return current().ask("call", **call)

    function.__name__ = name.partition(".")[2]
    return function


def brine_runner(name: str) -> Function:
    def runner(*args: object, **kwargs: object) -> Any:
        call = {"arg": list(args), "kwarg": _without_job_fields(kwargs)}
        return current().ask("call", name="saltutil.runner", args=[name], kwargs=call)

    return runner


def _without_job_fields(kwargs: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}
