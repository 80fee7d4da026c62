"""Calls a state function with its low data, and checks what it returns."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from typing import Any, Callable

from salt.exceptions import CommandExecutionError
from salt.utils.files import set_umask

from .loader import Function
from .scope import current

_STATE_PACKAGES = ("salt.loaded.ext.states.", "salt.loaded.int.states.")
_REQUISITES = ("require", "watch", "onchanges", "onfail", "prereq", "listen", "use")

#: These are for the runner, so `**kwargs` does not get them. A function that names one still does.
RUNNER_KEYWORDS = frozenset(
    [requisite + suffix for requisite in _REQUISITES for suffix in ("", "_in", "_any")]
    + ["onfail_all", "onfail_stop", "prerequired", "fun", "state", "order", "saltenv", "check_cmd", "cmd_opts_exclude"]
    + ["onlyif", "unless", "creates", "failhard", "retry", "parallel", "umask", "runas", "runas_password"]
    + ["fire_event", "reload_modules", "reload_grains", "reload_pillar"]
    + ["__id__", "__sls__", "__env__", "__prereq__", "__prerequiring__"]
)


def run_state(
    name: str, function: Function, state_globals: dict[str, object], initialise: Callable[[dict[str, Any]], None]
) -> dict[str, object]:
    low = current().data("low")
    # Text cannot be made to follow the current request as the dicts do, so it is set in every state module.
    loaded = [vars(module) for key, module in list(sys.modules.items()) if key.startswith(_STATE_PACKAGES)]
    for names in (state_globals, *loaded):
        names["__env__"] = low.get("__env__", current().saltenv)
    initialise(low)
    umask = low.get("umask")
    with set_umask(None if umask is None else int(str(umask), 8)):
        return _checked(name, function(**_arguments(function, low)))


def _arguments(function: Function, low: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    named = {each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    return {key: value for key, value in low.items() if key in named or (takes_any and key not in RUNNER_KEYWORDS)}


def _checked(name: str, returned: object) -> dict[str, object]:
    if not isinstance(returned, Mapping):
        raise CommandExecutionError(f"{name} must return a dict (got {type(returned).__name__})")
    missing = [key for key in ("name", "result", "changes", "comment") if key not in returned]
    if missing:
        raise CommandExecutionError(f"the result of {name} lacks these keys: {', '.join(missing)}")
    if not isinstance(returned["changes"], Mapping):
        raise CommandExecutionError(f"the 'changes' of {name} must be a dict")
    result, changes, lines = returned["result"], dict(returned["changes"]), _lines(returned["comment"])
    # Salt reports these as states of their own. Here they are part of the state that ran them.
    for inner in returned.get("sub_state_run", ()):
        lines.extend(_lines(inner["comment"]))
        if inner["changes"]:
            changes[inner["low"]["name"]] = inner["changes"]
        if result is not False and inner["result"] is not True:
            result = inner["result"]
    warnings = _lines(returned.get("warnings", []))
    return {"result": result, "changes": changes, "comment": "\n".join(lines), "warnings": warnings}


def _lines(text: object) -> list[str]:
    return [str(line) for line in (text if isinstance(text, list) else [text])]
