from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any, Callable

from brine_clients.link import ask_either

from .stringutils import to_bytes, to_str


def traverse_dict_and_list(data: object, key: object, default: object = None, delimiter: str = ":") -> Any:
    found = data
    for part in key if isinstance(key, (list, tuple)) else str(key).split(delimiter):
        try:
            found = _step(found, part)
        except LookupError:
            return default
    return found


traverse_dict = traverse_dict_and_list


def _step(container: object, part: Any) -> object:
    if isinstance(container, Mapping):
        if part in container or not isinstance(part, str):
            return container[part]
        # A path is text, but YAML may have made the key a number or a boolean.
        return container[ask_either("load_yaml", text=part) if part.isalnum() else part]
    if not isinstance(container, list):
        raise KeyError(part)
    with contextlib.suppress(ValueError):
        part = int(part)
    for item in container:
        if isinstance(item, Mapping) and part in item:
            return item[part]
    if isinstance(part, int):
        return container[part]
    raise KeyError(part)


def is_true(value: Any = None) -> bool:
    for convert in (int, float):
        with contextlib.suppress(ValueError, TypeError):
            return convert(value) > 0
    return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def is_dictlist(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data: Iterable[Any]) -> dict[Any, Any]:
    packed: dict[Any, Any] = {}
    for item in data:
        if isinstance(item, dict) and len(item) != 1:
            return {}
        packed.update(item if isinstance(item, dict) else {item: None})
    return packed


def exactly_one(items: Iterable[object]) -> bool:
    return sum(map(bool, items)) == 1


def compare_dicts(old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    return {
        key: {"old": old.get(key, ""), "new": new.get(key, "")}
        for key in {**old, **new}
        if key not in old or key not in new or old[key] != new[key]
    }


def compare_lists(old: list[Any], new: list[Any]) -> dict[str, list[Any]]:
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def decode(data: object, encoding: str | None = None, errors: str = "strict") -> Any:
    return _convert_strings(data, lambda text: to_str(text, encoding, errors))


def encode(data: object, encoding: str | None = None, errors: str = "strict") -> Any:
    return _convert_strings(data, lambda text: to_bytes(text, encoding, errors))


def _convert_strings(data: object, convert: Callable[[object], object]) -> object:
    if isinstance(data, Mapping):
        return {
            tuple(key) if isinstance(key, tuple) else _convert_strings(key, convert): _convert_strings(item, convert)
            for key, item in data.items()
        }
    if isinstance(data, (list, tuple)):
        return [_convert_strings(item, convert) for item in data]
    return convert(data) if isinstance(data, (str, bytes, bytearray)) else data
