from __future__ import annotations

import configparser
import io
from collections.abc import Mapping
from typing import IO, Any

from . import DeserializationError, SerializationError, _raising, _text_of

available = True


def deserialize(stream_or_string: str | bytes | IO[Any], **options: Any) -> dict[str, dict[str, str]]:
    with _raising(DeserializationError):
        parser = configparser.ConfigParser(**options)
        parser.read_string(_text_of(stream_or_string))
        return {section: dict(parser[section]) for section in parser.sections()}


def serialize(obj: Mapping[str, Any], fp: IO[str] | None = None, **options: Any) -> str | None:
    with _raising(SerializationError):
        parser = configparser.ConfigParser(**options)
        parser.read_dict(obj)
        text = io.StringIO()
        parser.write(fp or text)
        return None if fp else text.getvalue()
