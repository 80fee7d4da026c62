"""Brine does the work, so PyYAML is not needed and the rules are those of an SLS file."""

from __future__ import annotations

from typing import IO, Any

from brine_clients.link import ask_either
from salt.exceptions import SaltException

from .stringutils import to_str


class YAMLError(Exception): ...


def safe_load(stream: str | bytes | IO[Any]) -> Any:
    text = to_str(stream if isinstance(stream, (str, bytes)) else stream.read())
    try:
        return ask_either("load_yaml", text=text)
    except SaltException as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: object, stream: IO[str] | None = None, **options: object) -> str | None:
    text: str = ask_either("dump_yaml", data=data, options=options)
    if stream is None:
        return text
    stream.write(text)
    return None


load = safe_load
dump = safe_dump
