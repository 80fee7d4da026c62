"""`salt.modules.NAME` stands for Brine's built-in execution module of that name."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType

from brine_bridge.dunders import brine_function
from brine_bridge.loader import Function

from ._submodules import import_on_demand

#: Where Salt's file has another name than the module that it defines.
_VIRTUAL_NAMES = {"cmdmod": "cmd", "aptpkg": "pkg", "yumpkg": "pkg", "systemd_service": "service", "useradd": "user"}
#: Private, but what Salt's own grains call, and so what custom grains copy.
_QUIET_FUNCTIONS = {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}


class _BuiltInModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, fullname: str, _path: Sequence[str] | None, _target: ModuleType | None = None, /
    ) -> importlib.machinery.ModuleSpec | None:
        package, _, name = fullname.rpartition(".")
        return importlib.machinery.ModuleSpec(fullname, self) if package == __name__ and name[0] != "_" else None

    def exec_module(self, module: ModuleType) -> None:
        file = module.__name__.rpartition(".")[2]

        def function(attribute: str) -> Function:
            name = f"{_VIRTUAL_NAMES.get(file, file)}.{_QUIET_FUNCTIONS.get(attribute, attribute.rstrip('_'))}"
            found = None if attribute.startswith("__") else brine_function(name, native=True)
            if found is None:
                raise AttributeError(f"Brine does not supply {module.__name__}.{attribute}")
            return found

        vars(module)["__getattr__"] = function


__path__: list[str] = []
__getattr__ = import_on_demand(__name__)
sys.meta_path.append(_BuiltInModules())
