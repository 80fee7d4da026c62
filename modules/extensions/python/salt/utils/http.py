from __future__ import annotations

from typing import Any

from brine_bridge.scope import current


def query(url: str, method: str = "GET", **kwargs: object) -> Any:
    return current().ask("call", name="http.query", args=[url], kwargs={"method": method, **kwargs}, native=True)
