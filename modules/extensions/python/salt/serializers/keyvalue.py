from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import IO, Any

from salt.utils.stringutils import dequote

from . import DeserializationError, SerializationError, _raising, _text_of

available = True


def deserialize(
    stream_or_string: str | bytes | IO[Any], separator: str = "=", quoting: bool | None = None, **_options: object
) -> dict[str, object]:
    with _raising(DeserializationError):
        pairs = (line.split(separator, 1) for line in _text_of(stream_or_string).splitlines())
        return {key: dequote(value) if quoting is False else value for key, value in pairs}


def serialize(
    obj: Any, separator: str = "=", line_ending: str = "\n", quoting: bool | None = None, **_options: object
) -> str:
    with _raising(SerializationError):
        pairs = obj.items() if isinstance(obj, Mapping) else obj
        return line_ending.join(
            f"{key}{separator}{shlex.quote(str(value)) if quoting else value}" for key, value in pairs
        )
