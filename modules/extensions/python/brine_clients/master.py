"""`RunnerClient` and `WheelClient`: call functions on the master, as `brine-run` and `brine-key` do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from salt.exceptions import SaltException, SaltInvocationError, SaltRunnerError, SaltWheelError

from .link import Closable, link_to, refuse_credentials

#: The fields of a low that are not the function's keywords.
_LOW_FIELDS = {"fun", "arg", "kwarg", "client", "username", "password", "eauth", "token", "print_event", "full_return"}


class _MasterClient(Closable):
    _kind: str
    _tag_prefix: str
    _failure: type[SaltException]

    def __init__(self, opts: Mapping[str, Any] | None = None, *_args: object, **_kwargs: object) -> None:
        self.opts = opts
        self._link = link_to("master", opts=opts)

    def cmd(
        self,
        fun: str,
        arg: Sequence[object] | None = None,
        pub_data: object = None,  # noqa: ARG002
        kwarg: Mapping[str, object] | None = None,
        print_event: bool = True,  # noqa: ARG002
        full_return: bool = False,
    ) -> Any:
        record = self._ask("call_on_master", fun, arg, kwarg)
        if record.pop("threw") and not full_return:
            raise self._failure(record["return"])
        return record if full_return else record["return"]

    def low(self, fun: str, low: Mapping[str, Any], print_event: bool = True, full_return: bool = False) -> Any:
        return self.cmd(fun, low.get("arg"), None, _keywords_of(low), print_event, full_return)

    def asynchronous(self, fun: str, low: Mapping[str, Any], *_args: object, **_kwargs: object) -> dict[str, str]:
        """It becomes one of the master's jobs, which `jobs.lookup_jid` finds."""
        jid = self._ask("start_on_master", fun, low.get("arg"), _keywords_of(low))
        return {"tag": f"salt/{self._tag_prefix}/{jid}", "jid": jid}

    def cmd_async(self, low: Mapping[str, Any]) -> dict[str, str]:
        return self.asynchronous(low["fun"], low)

    def _ask(self, request: str, fun: str, arg: Sequence[object] | None, kwarg: Mapping[str, object] | None) -> Any:
        if arg and isinstance(arg, (str, Mapping)):
            raise SaltInvocationError("arg must be a list of arguments")
        return self._link.ask(request, self._failure, kind=self._kind, fun=fun, arg=list(arg or ()), kwarg=kwarg or {})


class RunnerClient(_MasterClient):
    _kind, _tag_prefix, _failure = "runner", "run", SaltRunnerError

    def cmd_sync(self, low: Mapping[str, Any], timeout: float | None = None, full_return: bool = False) -> Any:  # noqa: ARG002
        result = self.low(low["fun"], low, full_return=full_return)
        return {"tag": f"salt/run/{result['jid']}/ret", "data": result} if full_return else result


class WheelClient(_MasterClient):
    _kind, _tag_prefix, _failure = "wheel", "wheel", SaltWheelError

    def cmd_sync(self, low: Mapping[str, Any], *_args: object, **_kwargs: object) -> Any:
        record = self.low(low["fun"], low, full_return=True)
        return {"tag": f"salt/wheel/{record['jid']}", "data": record}

    def call_func(self, fun: str, **kwargs: Any) -> Any:
        return self.low(fun, kwargs, full_return=kwargs.get("full_return", False))


def _keywords_of(low: Mapping[str, Any]) -> dict[str, object]:
    refuse_credentials(low)
    return {**{key: value for key, value in low.items() if key not in _LOW_FIELDS}, **(low.get("kwarg") or {})}
