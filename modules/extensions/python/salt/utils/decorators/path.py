from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Callable

from salt.exceptions import CommandNotFoundError
from salt.utils import path

from . import Function


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])


def which_bin(exes: Sequence[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if path.which_bin(exes) is None:
                raise CommandNotFoundError(f"this function needs {' or '.join(exes)}, which is not on the PATH")
            return function(*args, **kwargs)

        return checked

    return decorate
