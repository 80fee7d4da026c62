from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class DictDiffer:
    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict = current_dict
        self.past_dict = past_dict

    def added(self) -> set[Any]:
        return set(self.current_dict) - set(self.past_dict)

    def removed(self) -> set[Any]:
        return set(self.past_dict) - set(self.current_dict)

    def changed(self) -> set[Any]:
        return (set(self.current_dict) & set(self.past_dict)) - self.unchanged()

    def unchanged(self) -> set[Any]:
        return {key for key, value in self.past_dict.items() if (key, value) in self.current_dict.items()}


diff = DictDiffer


def deep_diff(old: Mapping[Any, Any], new: Mapping[Any, Any], ignore: list[Any] | None = None) -> dict[str, Any]:
    sides = {"old": _only_in(old, new, ignore or []), "new": _only_in(new, old, ignore or [])}
    return {side: entries for side, entries in sides.items() if entries}


def _only_in(this: Mapping[Any, Any], other: Mapping[Any, Any], ignore: list[Any]) -> dict[Any, Any]:
    return {
        key: _only_in(value, other[key], ignore)
        if isinstance(value, Mapping) and isinstance(other.get(key), Mapping)
        else value
        for key, value in this.items()
        if key not in ignore and (key, value) not in other.items()
    }
