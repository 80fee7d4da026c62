from __future__ import annotations

from typing import IO, Any

from salt.utils import json

from . import DeserializationError, SerializationError, _raising, _text_of

available = True


def deserialize(stream_or_string: str | bytes | IO[Any], **options: Any) -> Any:
    with _raising(DeserializationError):
        return json.loads(_text_of(stream_or_string), **options)


def serialize(obj: object, **options: Any) -> str | None:
    with _raising(SerializationError):
        if "fp" not in options:
            return json.dumps(obj, **options)
        json.dump(obj, **options)
        return None
