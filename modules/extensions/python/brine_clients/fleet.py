"""What scripts and runners ask about keys and minions. Salt's own classes read its files, and would find none."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Dict, List, Optional

from salt.exceptions import SaltInvocationError

from .link import Closable, link_to
from .master import RunnerClient, WheelClient

Opts = Optional[Mapping[str, Any]]
#: Ids, under `minions`, `minions_pre` and so on.
Keys = Dict[str, List[str]]


def as_target(given: object) -> object:
    """Any collection of ids becomes a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, (str, bytes)) else given


class CkMinions:
    def __init__(self, opts: Opts) -> None:
        self._link = link_to("master", opts=opts)

    def check_minions(
        self,
        expr: object,
        tgt_type: str = "glob",
        delimiter: str | None = None,
        greedy: bool = True,  # noqa: ARG002
    ) -> dict[str, list[str]]:
        target = as_target(expr)
        if target == []:
            return {"minions": [], "missing": []}
        found = self._link.ask("match", tgt=target, tgt_type=tgt_type, delimiter=delimiter)
        return {"minions": found["minions"], "missing": found["unknown"]}

    def connected_ids(self, subset: Iterable[str] | None = None) -> set[str]:
        connected = set(self._link.ask("match", tgt="*")["connected"])
        return connected.intersection(subset) if subset else connected


class MasterPillarUtil:
    """No minion is asked: grains are those that it last reported, and pillar is compiled with them."""

    def __init__(self, tgt: object = "", tgt_type: str = "glob", *, opts: Opts = None, **options: object) -> None:
        if options.get("saltenv") is not None:
            raise SaltInvocationError("Brine does not support the argument 'saltenv' of MasterPillarUtil")
        self._runners = RunnerClient(opts)
        self._target = {"tgt": as_target(tgt), "tgt_type": tgt_type}

    def get_minion_grains(self) -> Any:
        return self._runners.cmd("cache.grains", kwarg=self._target)

    def get_minion_pillar(self) -> Any:
        return self._runners.cmd("cache.pillar", kwarg=self._target)


class Key(Closable):
    ACC, PEND, REJ, DEN = "minions", "minions_pre", "minions_rejected", "minions_denied"

    def __init__(self, opts: Opts, io_loop: object = None) -> None:  # noqa: ARG002
        self._wheel = WheelClient(opts)

    def list_keys(self) -> Any:
        return self._wheel.cmd("key.list_all")

    all_keys = list_keys

    def list_status(self, match: str) -> Any:
        return self._call("list", match)

    def name_match(self, match: str) -> Any:
        return self._call("name_match", match)

    def finger(self, match: str) -> Any:
        return self._call("finger", match)

    def accept(self, match: str | None = None, match_dict: Keys | None = None, **include: bool) -> Any:
        return self._move("accept", match, match_dict, include)

    def reject(self, match: str | None = None, match_dict: Keys | None = None, **include: bool) -> Any:
        return self._move("reject", match, match_dict, include)

    def delete_key(self, match: str | None = None, match_dict: Keys | None = None) -> Any:
        return self._move("delete", match, match_dict, {})

    def _move(self, action: str, match: str | None, match_dict: Keys | None, include: Mapping[str, bool]) -> Any:
        if match is not None:
            return self._call(action, match, **include)
        return self._call(f"{action}_dict", match_dict or {}, **include)

    def _call(self, name: str, match: object, **more: object) -> Any:
        return self._wheel.cmd(f"key.{name}", kwarg={"match": match, **more})


def get_key(opts: Opts) -> Key:
    return Key(opts)
