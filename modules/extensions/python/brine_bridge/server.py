"""Gives each request a thread, so that one which waits for Brine never holds up another."""

from __future__ import annotations

import os
import queue
import signal
import sys
import threading
from collections.abc import Mapping
from typing import Any

from . import failures, scope
from .channel import Channel
from .dunders import globals_for
from .loader import Function, Loader, ModuleSource
from .logs import forward_logs
from .operations import OPERATIONS
from .wire import encode_line


def serve(descriptor: int, folder: str) -> None:
    run_server(descriptor, {"tree": Loader(folder, globals_for)}, OPERATIONS)


def run_server(descriptor: int, sources: Mapping[str, ModuleSource], operations: Mapping[str, Function]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.path.append(os.path.join(sources["tree"].folder, "utils"))
    scope.is_hosted = True
    forward_logs()
    _Server(Channel(descriptor), sources, operations).run()


class _Server:
    def __init__(
        self, channel: Channel, sources: Mapping[str, ModuleSource], operations: Mapping[str, Function]
    ) -> None:
        self._channel = channel
        self._sources = sources
        self._operations = operations
        # Only the main thread may set signal handlers, so it takes every request that it is free for.
        self._main_is_busy = threading.Lock()
        self._for_main: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def run(self) -> None:
        threading.Thread(target=self._channel.listen, args=(self._dispatch,), daemon=True).start()
        while True:
            self._handle(self._for_main.get())

    def _dispatch(self, request: dict[str, Any]) -> None:
        if self._main_is_busy.acquire(blocking=False):
            self._for_main.put(request)
        else:
            threading.Thread(target=self._handle, args=(request,), daemon=True).start()

    def _handle(self, request: dict[str, Any]) -> None:
        reply = self._perform(request)
        # Released before the reply goes, so that the request which follows it finds the main thread free.
        if threading.current_thread() is threading.main_thread():
            self._main_is_busy.release()
        self._channel.send(reply)

    def _perform(self, request: dict[str, Any]) -> bytes:
        number, details = request["request"], request["details"]
        source = self._sources[details.pop("origin")]
        with scope.entered(scope.Scope(self._channel, number, details.pop("saltenv"), details.pop("isolated", False))):
            try:
                value = self._operations[request["operation"]](source, **details)
                return encode_line({"request": number, "value": value})
            except BaseException as error:  # A module's sys.exit() fails only its own call.
                return encode_line({"request": number, "error": failures.describe(error, source.folder)})
