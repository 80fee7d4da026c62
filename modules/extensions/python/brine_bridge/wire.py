"""Values as lines of JSON. Whatever JSON would blur travels as a list that starts with a tag."""

from __future__ import annotations

import base64
import datetime
import ipaddress
import json
import os
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any

MAX_SAFE_INTEGER = 2**53 - 1
MAX_NESTING = 200
SHOWN_AS_TEXT = (
    datetime.date,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
    os.PathLike,
    BaseException,
)


def encode_line(value: object) -> bytes:
    return json.dumps(_to_tagged(value, 0), separators=(",", ":")).encode("ascii") + b"\n"


def decode_line(line: bytes) -> Any:
    return _from_tagged(json.loads(line))


def is_plain(value: object) -> bool:
    """Whether it can be sent, and is not used up by that, as a generator or an open file would be."""
    if isinstance(value, Mapping):
        return all(map(is_plain, value.values()))
    if isinstance(value, (list, tuple, set, frozenset)):
        return all(map(is_plain, value))
    return value is None or isinstance(value, (str, int, float, bytes, bytearray, *SHOWN_AS_TEXT))


def _to_tagged(value: object, depth: int) -> object:
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) <= MAX_SAFE_INTEGER else ["int", str(int(value))]
    if isinstance(value, float):
        return ["float", repr(float(value))]
    if isinstance(value, (bytes, bytearray)):
        return ["bytes", base64.b64encode(value).decode("ascii")]
    if isinstance(value, SHOWN_AS_TEXT):
        return str(value)
    if depth > MAX_NESTING:
        raise ValueError(f"data is nested more than {MAX_NESTING} levels deep, or contains itself")
    if isinstance(value, Mapping):
        pairs = ([_to_tagged(key, depth + 1), _to_tagged(item, depth + 1)] for key, item in value.items())
        return ["ordered" if isinstance(value, OrderedDict) else "dict", *pairs]
    if isinstance(value, Iterable):
        return ["tuple" if isinstance(value, tuple) else "list", *(_to_tagged(item, depth + 1) for item in value)]
    raise TypeError(f"a value of type {type(value).__name__} cannot leave Python; return plain data")


def _from_tagged(tagged: Any) -> Any:
    if not isinstance(tagged, list):
        return tagged
    tag, *rest = tagged
    if tag == "dict":
        return {_from_tagged(key): _from_tagged(item) for key, item in rest}
    if tag == "int":
        return int(rest[0])
    if tag == "float":
        return float(rest[0])
    if tag == "bytes":
        return base64.b64decode(rest[0])
    items = [_from_tagged(item) for item in rest]
    return tuple(items) if tag == "tuple" else items
