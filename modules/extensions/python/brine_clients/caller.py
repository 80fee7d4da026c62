"""`Caller`: runs functions on this host, as `brine-call` does."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, Callable

from brine_bridge import scope
from salt.exceptions import CommandExecutionError

from .config import Path, minion_config
from .link import Closable, link_to


class Caller(Closable):
    def __init__(self, c_path: Path = None, mopts: Mapping[str, Any] | None = None) -> None:
        self._link = link_to("minion", c_path, mopts)
        self._as_read = minion_config(mopts.get("conf_file") if mopts else c_path)
        self.opts = mopts or minion_config(c_path)
        #: Older scripts use `caller.sminion.functions['test.ping']()`.
        self.sminion = self.functions = self

    def cmd(self, fun: str, /, *args: object, **kwargs: object) -> Any:
        if scope.is_hosted:
            return scope.current().ask("call", name=fun, args=list(args), kwargs=kwargs)
        changed = {name: value for name, value in self.opts.items() if self._as_read.get(name) != value}
        return self._link.ask("call", CommandExecutionError, fun=fun, arg=list(args), kwarg=kwargs, options=changed)

    function = cmd

    def __getitem__(self, fun: str) -> Callable[..., Any]:
        return functools.partial(self.cmd, fun)
