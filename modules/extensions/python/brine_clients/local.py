"""`LocalClient`: runs functions on minions, as `brine` does."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Dict, Optional, Sequence

from salt.exceptions import SaltInvocationError

from .batches import in_batches, window_of
from .config import Path, client_config
from .events import MasterEvent
from .fleet import CkMinions, as_target
from .link import Closable, link_to, refuse_credentials
from .returns import Return, Returns, returns_of

Arg = Optional[Sequence[object]]
Kwarg = Optional[Dict[str, object]]
ByMinion = Dict[str, Any]

#: These shape what a method gives, or tune Salt's own polling. Any other keyword is the master's to take or refuse.
_NOT_FOR_THE_MASTER = {"expect_minions", "full_return", "raw", "show_jid", "show_timeout", "verbose", "yield_pub_data"}
_NOT_FOR_THE_MASTER |= {"cli", "progress", "gather_job_timeout", "listen", "eauth", "token", "username", "password"}


class LocalClient(Closable):
    def __init__(self, c_path: Path = None, mopts: Mapping[str, Any] | None = None, *_args: object, **_kwargs: object):
        self._link = link_to("master", c_path, mopts)
        self.opts = mopts or client_config(c_path)
        self.event = MasterEvent(opts=self.opts, listen=False)

    def run_job(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        tgt_type: str = "glob",
        ret: str = "",
        timeout: float | None = None,
        jid: str = "",
        kwarg: Kwarg = None,
        listen: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        """The job's `jid` and `minions`, or nothing if no minion matched."""
        if listen:
            self.event.connect_pub()
        job = self._send(tgt, fun, arg, kwarg, tgt_type=tgt_type, ret=ret, timeout=timeout, jid=jid, **kwargs)
        return {"jid": job["jid"], "minions": job["minions"]} if job else {}

    def cmd_async(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        tgt_type: str = "glob",
        ret: str = "",
        jid: str = "",
        kwarg: Kwarg = None,
        **kwargs: Any,
    ) -> Any:
        return self.run_job(tgt, fun, arg, tgt_type, ret, jid=jid, kwarg=kwarg, **kwargs).get("jid", 0)

    def cmd(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        ret: str = "",
        jid: str = "",
        full_return: bool = False,
        kwarg: Kwarg = None,
        **kwargs: Any,
    ) -> ByMinion:
        """A minion that did not return has False, unless `expect_minions` asks for the reason."""
        results: ByMinion = {}
        for each in self._run(tgt, fun, arg, timeout, tgt_type, ret, kwarg, jid=jid, **kwargs):
            record = _explained(each) if "return" in each or _expects_all(each, kwargs) else None
            results[each["id"]] = False if record is None else record if full_return else record["ret"]
        return results

    def cmd_subset(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        tgt_type: str = "glob",
        ret: str = "",
        kwarg: Kwarg = None,
        subset: int = 3,
        cli: bool = False,
        **kwargs: Any,
    ) -> Any:
        kwargs["subset"] = kwargs.pop("sub", subset)
        return (self.cmd_cli if cli else self.cmd)(tgt, fun, arg, tgt_type=tgt_type, ret=ret, kwarg=kwarg, **kwargs)

    def cmd_iter(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        ret: str = "",
        kwarg: Kwarg = None,
        **kwargs: Any,
    ) -> Iterator[Any]:
        block = kwargs.pop("block", True)
        job = self._send(tgt, fun, arg, kwarg, tgt_type=tgt_type, ret=ret, timeout=timeout, **kwargs)
        if not job or kwargs.get("yield_pub_data"):
            yield job and {"jid": job["jid"], "minions": job["minions"]}
        if job:
            yield from self.get_iter_returns(job["jid"], None, timeout, block=block, **kwargs)
            yield from ({minion: {"failed": True}} for minion in job["unknown"])

    def cmd_iter_no_block(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        """Yields None while there is nothing new."""
        return self.cmd_iter(*args, block=False, **kwargs)

    def cmd_cli(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        ret: str = "",
        verbose: bool = False,
        kwarg: Kwarg = None,
        **kwargs: Any,
    ) -> Iterator[ByMinion]:
        for each in self._run(tgt, fun, arg, timeout, tgt_type, ret, kwarg, **kwargs):
            if "return" in each or verbose or _expects_all(each, kwargs):
                yield {each["id"]: _explained(each)}

    def cmd_full_return(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        ret: str = "",
        verbose: bool = False,  # noqa: ARG002
        kwarg: Kwarg = None,
        **kwargs: Any,
    ) -> ByMinion:
        returns = self._run(tgt, fun, arg, timeout, tgt_type, ret, kwarg, **kwargs)
        return {each["id"]: _record(each, "success", "out") for each in returns if "return" in each}

    def cmd_batch(
        self,
        tgt: object,
        fun: str,
        arg: Arg = (),
        tgt_type: str = "glob",
        ret: str = "",
        kwarg: Kwarg = None,
        batch: object = "10%",
        **kwargs: Any,
    ) -> Iterator[ByMinion]:
        """As in Salt, only the minions that answer a ping take part."""
        failhard = kwargs.pop("failhard", self.opts.get("failhard", False))
        pause = float(kwargs.pop("batch_wait", 0))
        timeout = kwargs.pop("timeout", None)
        refuse_credentials(kwargs)
        pings = self._run(tgt, "test.ping", (), timeout, tgt_type, "", None, delimiter=kwargs.pop("delimiter", None))
        minions = sorted(each["id"] for each in pings if "return" in each)
        returns = Returns(self._link)

        def start(some: list[str]) -> int:
            job = self._send(some, fun, arg, kwarg, tgt_type="list", ret=ret, timeout=timeout, **kwargs)
            if job:
                returns.follow(job["jid"], self._timeout(timeout))
            return len(job.get("minions", ()))

        for each in in_batches(minions, window_of(batch, len(minions)), pause, returns, start):
            if "return" in each:
                yield _as_event(each) if kwargs.get("raw") else {each["id"]: each["return"]}
            if failhard and each.get("retcode") != 0:
                return

    def get_iter_returns(
        self,
        jid: str,
        minions: Iterable[str] | None,  # noqa: ARG002
        timeout: float | None = None,
        *_target: object,
        block: bool = True,
        **kwargs: Any,
    ) -> Iterator[Any]:
        """Here and below, the master knows which minions the job went to."""
        for each in returns_of(self._link, jid, self._timeout(timeout), block):
            if each is None:
                yield None
            elif "return" in each:
                yield _as_event(each) if kwargs.get("raw") else {each["id"]: _explained(each)}
            elif kwargs.get("expect_minions"):
                yield {each["id"]: {"failed": True}}

    def get_cli_event_returns(
        self, jid: str, minions: Iterable[str] | None, timeout: float | None = None, *_args: object, **kwargs: Any
    ) -> Iterator[ByMinion]:
        return self.get_iter_returns(jid, minions, timeout, expect_minions=kwargs.get("expect_minions"))

    def get_cli_returns(
        self,
        jid: str,
        minions: Iterable[str] | None,  # noqa: ARG002
        timeout: float | None = None,
        *_args: object,
        **_kwargs: object,
    ) -> Iterator[ByMinion]:
        return ({each["id"]: _record(each, "out")} for each in self._returned(jid, timeout))

    get_event_iter_returns = get_cli_returns

    def get_full_returns(self, jid: str, minions: Iterable[str] | None, timeout: float | None = None) -> ByMinion:
        return {id_: record for each in self.get_cli_returns(jid, minions, timeout) for id_, record in each.items()}

    def get_returns(self, jid: str, minions: Iterable[str] | None, timeout: float | None = None) -> ByMinion:
        return {id_: record["ret"] for id_, record in self.get_full_returns(jid, minions, timeout).items()}

    def get_cache_returns(self, jid: str) -> ByMinion:
        return {each["id"]: _record(each, "out") for each in self._returned(jid, None, wait=False)}

    def gather_minions(self, tgt: object, expr_form: str = "glob") -> list[str]:
        return CkMinions(self.opts).check_minions(tgt, expr_form)["minions"]

    def _timeout(self, given: float | None) -> Any:
        return self.opts.get("timeout") if given is None else given

    def _returned(self, jid: str, timeout: float | None, wait: bool = True) -> Iterator[Return]:
        returns = returns_of(self._link, jid, self._timeout(timeout), wait=wait)
        return (each for each in returns if each and "return" in each)

    def _send(self, tgt: object, fun: str | Sequence[str], arg: Arg, kwarg: Kwarg, **more: Any) -> dict[str, Any]:
        refuse_credentials(more)
        if arg and isinstance(arg, (str, Mapping)):
            raise SaltInvocationError("arg must be a list of arguments")
        more["tgt_type"] = more.pop("expr_form", more["tgt_type"])
        given = {
            key: value for key, value in more.items() if key not in _NOT_FOR_THE_MASTER and value not in (None, "")
        }
        call = {"fun": fun if isinstance(fun, str) else list(fun), "arg": list(arg or ()), "kwarg": kwarg or {}}
        target = as_target(tgt)
        job: dict[str, Any] = {} if target == [] else self._link.ask("send", tgt=target, **call, **given)
        if not job:
            print("No minions matched the target, so no job was sent.", file=sys.stderr)
        return job

    def _run(
        self,
        tgt: object,
        fun: str,
        arg: Arg,
        timeout: float | None,
        tgt_type: str,
        ret: str,
        kwarg: Kwarg,
        **more: Any,
    ) -> Iterator[Return]:
        job = self._send(tgt, fun, arg, kwarg, tgt_type=tgt_type, ret=ret, timeout=timeout, **more)
        if job:
            yield from filter(None, returns_of(self._link, job["jid"], self._timeout(timeout)))
            reason = "Minion did not return. [Not connected] It has no accepted key."
            yield from ({"id": minion, "reason": reason, "unknown": True} for minion in job["unknown"])


def get_local_client(*args: Any, **kwargs: Any) -> LocalClient:
    return LocalClient(*args, **kwargs)


def _expects_all(each: Return, kwargs: Mapping[str, object]) -> bool:
    return "unknown" in each or any(kwargs.get(name) for name in ("expect_minions", "verbose", "show_timeout"))


def _record(each: Return, *fields: str) -> dict[str, Any]:
    return {"ret": each["return"], **{field: each[field] for field in fields if field in each}}


def _explained(each: Return) -> dict[str, Any]:
    if "return" in each:
        return _record(each, "out", "retcode", "jid")
    return {"out": "no_return", "ret": each["reason"], "retcode": 1}


def _as_event(each: Return) -> dict[str, Any]:
    return {"tag": f"salt/job/{each['jid']}/ret/{each['id']}", "data": each}
