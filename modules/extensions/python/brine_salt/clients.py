"""Salt's clients for a master and a minion. The real ones would reach a Salt daemon, if the host still runs one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from brine_bridge.dunders import brine_runner
from brine_bridge.scope import current
from salt.exceptions import CommandExecutionError


class _Client:
    def __init__(self, *_args: object, **_kwargs: object) -> None:
        pass

    def destroy(self) -> None:
        pass

    def __enter__(self) -> _Client:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise CommandExecutionError(f"Brine does not supply {type(self).__name__}.{name}")


class LocalClient(_Client):
    def cmd(
        self,
        tgt: object,
        fun: str,
        arg: Sequence[object] = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        kwarg: Mapping[str, object] | None = None,
    ) -> Any:
        return brine_runner("salt.execute")(tgt, fun, arg=list(arg), timeout=timeout, tgt_type=tgt_type, kwarg=kwarg)

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, object]]:
        return ({minion: {"ret": value}} for minion, value in self.cmd(*args, **kwargs).items())


class RunnerClient(_Client):
    def cmd(
        self, fun: str, arg: Sequence[object] = (), kwarg: Mapping[str, object] | None = None, **_how: object
    ) -> Any:
        return brine_runner(fun)(*arg or (), **kwarg or {})


class Caller(_Client):
    def cmd(self, fun: str, *args: object, **kwargs: object) -> Any:
        return current().ask("call", name=fun, args=list(args), kwargs=kwargs)

    function = cmd
