"""One look by one of Salt's beacons."""

from __future__ import annotations

import copy

from salt.exceptions import CommandExecutionError

from .library import Library


def poll_beacon(library: Library, module: str, name: str, config: list[object]) -> object:
    """Its events, each a dict that may have a `tag`."""
    beacon = library.require_function("beacons", f"{module}.beacon")
    validate = library.find("beacons", f"{module}.validate")
    valid, comment = (True, "") if validate is None else validate(copy.deepcopy(config))
    if not valid:
        raise CommandExecutionError(comment)
    return beacon([*config, {"_beacon_name": name}]) or []
