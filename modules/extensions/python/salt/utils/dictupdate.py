from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

from brine_bridge.scope import current


def update(
    dest: MutableMapping[Any, Any], upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False
) -> MutableMapping[Any, Any]:
    for key, value in upd.items():
        present = dest.get(key)
        if recursive_update and isinstance(present, MutableMapping) and isinstance(value, Mapping):
            update(present, value, merge_lists=merge_lists)
        elif recursive_update and merge_lists and isinstance(present, list) and isinstance(value, list):
            dest[key] = copy.deepcopy(present) + [item for item in value if item not in present]
        else:
            dest[key] = value
    return dest


def merge(
    obj_a: object, obj_b: object, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False
) -> Any:
    arguments = [obj_a, obj_b, strategy, renderer, merge_lists]
    return current().ask("call", name="slsutil.merge", args=arguments, kwargs={}, native=True)


def merge_recurse(obj_a: MutableMapping[Any, Any], obj_b: Mapping[Any, Any], merge_lists: bool = False) -> Any:
    return update(copy.deepcopy(obj_a), obj_b, merge_lists=merge_lists)


def set_dict_key_value(in_dict: dict[Any, Any], keys: str, value: object, delimiter: str = ":") -> dict[Any, Any]:
    *parents, last = keys.split(delimiter)
    level = in_dict
    for key in parents:
        if not isinstance(level.get(key), dict):
            level[key] = {}
        level = level[key]
    level[last] = value
    return in_dict
