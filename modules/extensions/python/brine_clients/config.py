"""`salt.config`: Brine's configuration, under the names that Salt gives its options."""

from __future__ import annotations

import copy
import os
from typing import Any, Mapping, Union

from brine_bridge import scope

from .link import link_to

Path = Union[str, "os.PathLike[str]", None]

#: For the options that Brine does not have. Scripts pass these to `get_event`.
DEFAULTS: dict[str, Mapping[str, Any]] = {
    "master": {"transport": "zeromq"},
    "minion": {"transport": "zeromq", "sock_dir": "/var/run/salt/minion"},
}


def read_config(role: str, path: Path) -> dict[str, Any]:
    own = scope.current().data("opts") if scope.is_hosted else link_to(role, path).ask("config")
    defaults = DEFAULTS[role]
    given = {name: value for name, value in own.items() if value is not None or name not in defaults}
    return {**copy.deepcopy(dict(defaults)), "__role": role, **given}


def master_config(path: Path = None, *_args: object, **_kwargs: object) -> dict[str, Any]:
    return read_config("master", path)


def minion_config(path: Path = None, *_args: object, **_kwargs: object) -> dict[str, Any]:
    return read_config("minion", path)


client_config = master_config
