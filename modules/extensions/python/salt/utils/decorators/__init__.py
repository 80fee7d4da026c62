from __future__ import annotations

import functools
import importlib.util
from typing import Any, Callable

from salt._submodules import import_on_demand

Function = Callable[..., Any]


def memoize(func: Function) -> Function:
    results: dict[str, Any] = {}

    @functools.wraps(func)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = func(*args, **kwargs)
        return results[key]

    return remembering


def depends(
    *dependencies: str | bool, fallback_function: Function | None = None
) -> Callable[[Function], Function | None]:
    """Drops the function from its module unless each dependency is true, or is the name of an installed package."""
    met = all(each if isinstance(each, bool) else importlib.util.find_spec(each) for each in dependencies)
    return lambda function: function if met else fallback_function


__getattr__ = import_on_demand(__name__)
