"""`__opts__` for Salt's code: Brine's options over Salt's defaults."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from typing import Any, Dict

from brine_bridge.scope import ScopedDict, current

from .installed import salt


def complete(own: dict[str, Any]) -> dict[str, Any]:
    # A pillar render, which has a `minion_id`, takes place on a master.
    on_master = own.get("__role") == "master" or "minion_id" in own
    defaults = {**salt.config.DEFAULT_MINION_OPTS, **(salt.config.DEFAULT_MASTER_OPTS if on_master else {})}
    opts: dict[str, Any] = copy.deepcopy(defaults)
    opts.update((name, value) for name, value in own.items() if value is not None or name not in defaults)
    # Salt's code writes to these in formats of its own, so none may be Brine's folder, nor that of a running Salt.
    private = os.path.join(own["cachedir"], "salt-python")
    os.makedirs(own["cachedir"], mode=0o700, exist_ok=True)
    os.makedirs(private, mode=0o700, exist_ok=True)
    opts.update({name: os.path.join(private, name) for name in ("pki_dir", "sock_dir", "extension_modules")})
    opts.update(cachedir=private, utils_dirs=[], fileserver_backend=["roots"])
    opts.setdefault("__role", "master" if on_master else "minion")
    opts.setdefault("__cli", "salt-master" if on_master else "salt-minion")
    opts.update(grains=current().data("grains"), pillar=ScopedDict("pillar"))
    return opts


class Options(ScopedDict, Dict[Any, Any]):
    """Follows the current request, so that a dry run and a real one can overlap. Salt's code expects a true dict."""

    def __init__(self, defaults: Mapping[str, Any] | None = None) -> None:
        ScopedDict.__init__(self, "opts")
        # Code written in C looks at the size of the dict itself before it asks for the items.
        dict.__init__(self, test=None)
        #: What a module assigns to its own `__opts__`.
        self._defaults = defaults or {}

    def value(self) -> Any:
        opts = super().value()
        for name, default in self._defaults.items():
            opts.setdefault(name, default)
        return opts
