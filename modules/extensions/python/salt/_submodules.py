from __future__ import annotations

import importlib
from types import ModuleType
from typing import Callable


def import_on_demand(package: str) -> Callable[[str], ModuleType]:
    """Under Salt most submodules are imported already, so trees use `salt.utils.path` after a bare `import salt`."""

    def submodule(name: str) -> ModuleType:
        try:
            return importlib.import_module(f"{package}.{name}")
        except ModuleNotFoundError:
            raise AttributeError(f"Brine does not supply {package}.{name}") from None

    return submodule
