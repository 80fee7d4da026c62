"""Puts these clients in the place of an installed Salt's own, which would reach a Salt daemon if one still runs."""

from __future__ import annotations

import importlib
from typing import Any

from . import caller, config, events, fleet, local, master

_REPLACEMENTS: dict[str, dict[str, object]] = {
    "client": {"LocalClient": local.LocalClient, "get_local_client": local.get_local_client, "Caller": caller.Caller},
    "runner": {"RunnerClient": master.RunnerClient, "Runner": master.RunnerClient},
    "wheel": {"WheelClient": master.WheelClient, "Wheel": master.WheelClient},
    "config": {name: getattr(config, name) for name in ("client_config", "master_config", "minion_config")},
    "key": {"Key": fleet.Key, "get_key": fleet.get_key},
    "utils.minions": {"CkMinions": fleet.CkMinions},
    "utils.master": {"MasterPillarUtil": fleet.MasterPillarUtil},
    "utils.event": {
        name: getattr(events, name)
        for name in ("SaltEvent", "MasterEvent", "MinionEvent", "get_event", "get_master_event")
    },
}


def replace_clients() -> None:
    modules: dict[str, Any] = {name: importlib.import_module(f"salt.{name}") for name in _REPLACEMENTS}
    config.DEFAULTS.update(master=modules["config"].DEFAULT_MASTER_OPTS, minion=modules["config"].DEFAULT_MINION_OPTS)
    for name, replacements in _REPLACEMENTS.items():
        vars(modules[name]).update(replacements)
