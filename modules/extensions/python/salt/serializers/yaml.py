from __future__ import annotations

from typing import IO, Any

from salt.utils import yaml

from . import DeserializationError, SerializationError, _raising

available = True


def deserialize(stream_or_string: str | bytes | IO[Any]) -> Any:
    with _raising(DeserializationError):
        return yaml.safe_load(stream_or_string)


def serialize(obj: object, **options: Any) -> str:
    with _raising(SerializationError):
        text = yaml.safe_dump(obj, **{"allow_unicode": False, **options}) or ""
    return text[:-5] if text.endswith("\n...\n") else text[:-1]
