"""Sends what modules log to Brine's log."""

from __future__ import annotations

import contextlib
import logging

from salt.exceptions import SaltException

from .scope import current

_LEVELS = ((logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info"))
_TRACE = 5


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
        try:
            message = self.format(record)
        except (TypeError, ValueError):
            message = str(record.msg)
        # A thread that outlives its call has nowhere to log to, and must not die of that.
        with contextlib.suppress(SaltException):
            current().ask("log", level=level, message=message)


class _SaltLogger(logging.Logger):
    def trace(self, message: object, *args: object) -> None:
        self.log(_TRACE, message, *args)


def forward_logs() -> None:
    # The real Salt has set a class of its own.
    if not hasattr(logging.getLoggerClass(), "trace"):
        logging.setLoggerClass(_SaltLogger)
    logging.getLogger().addHandler(_Forwarder())
    # Libraries write addresses and tokens to their debug logs, so only the tree's own debug lines pass.
    for tree_code in ("salt.loaded.ext", "salt.rendered"):
        logging.getLogger(tree_code).setLevel(logging.DEBUG)
