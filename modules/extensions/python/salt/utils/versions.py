from __future__ import annotations

import functools
import operator
import re
from typing import Callable

_OPERATORS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


@functools.total_ordering
class LooseVersion:
    """Compares runs of digits as numbers, and the rest as text."""

    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)
        parts = [part for part in re.split(r"(\d+|[a-z]+|\.)", self.vstring) if part not in ("", ".")]
        self.version = [int(part) if part.isdecimal() else part for part in parts]
        self._key = tuple(part.zfill(32) if part.isdecimal() else part for part in parts)

    def __eq__(self, other: object) -> bool:
        return self._key == LooseVersion(other)._key

    def __lt__(self, other: object) -> bool:
        return self._key < LooseVersion(other)._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self.vstring


def version_cmp(pkg1: object, pkg2: object, ignore_epoch: bool = False) -> int:
    first, second = (LooseVersion(str(each).split(":", 1)[-1] if ignore_epoch else each) for each in (pkg1, pkg2))
    return (first > second) - (first < second)


def compare(
    ver1: object = "",
    oper: str = "==",
    ver2: object = "",
    cmp_func: Callable[..., int | None] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and oper in _OPERATORS and _OPERATORS[oper](order, 0)
