"""Only `matchers`, which external pillars use to test a target."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from brine_bridge.scope import current

_MATCHERS = ("compound", "glob", "grain", "grain_pcre", "ipcidr", "list", "pcre", "pillar", "pillar_pcre")
_MATCHERS_OF_IDS = ("compound", "glob", "list", "pcre")


def matchers(opts: Mapping[str, Any]) -> dict[str, Callable[[str], Any]]:
    def matcher(kind: str) -> Callable[[str], Any]:
        kwargs = {"minion_id": opts.get("id")} if kind in _MATCHERS_OF_IDS else {}
        return lambda target: current().ask("call", name=f"match.{kind}", args=[target], kwargs=kwargs, native=True)

    return {f"{kind}_match.match": matcher(kind) for kind in _MATCHERS}
