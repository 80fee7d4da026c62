from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import IO, Any

from salt._submodules import import_on_demand
from salt.exceptions import SaltException, SaltRenderError


class DeserializationError(SaltRenderError): ...


class SerializationError(SaltException): ...


@contextlib.contextmanager
def _raising(failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise failure(error) from error


def _text_of(source: str | bytes | IO[Any]) -> str:
    text = source if isinstance(source, (str, bytes)) else source.read()
    return text.decode() if isinstance(text, bytes) else text


__getattr__ = import_on_demand(__name__)
