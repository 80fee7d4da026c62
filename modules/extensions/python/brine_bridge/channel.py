"""The link to Brine, shared by every thread."""

from __future__ import annotations

import itertools
import os
import queue
import socket
import threading
from typing import Any, Callable

from salt.exceptions import CommandExecutionError, SaltInvocationError

from .wire import decode_line, encode_line


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.setblocking(True)
        self._socket.set_inheritable(False)
        self._sending = threading.Lock()
        self._numbers = itertools.count()
        self._waiting: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}
        self._pid = os.getpid()

    def send(self, line: bytes) -> None:
        if os.getpid() != self._pid:
            raise CommandExecutionError("a forked process cannot reach Brine; use a thread")
        with self._sending:
            self._socket.sendall(line)

    def ask(self, request: int, question: str, details: dict[str, object]) -> Any:
        """Blocks until Brine answers."""
        number = next(self._numbers)
        line = encode_line({"request": request, "number": number, "question": question, "details": details})
        inbox = self._waiting[number] = queue.SimpleQueue()
        self.send(line)
        answer = inbox.get()
        if "error" not in answer:
            return answer["value"]
        failure = SaltInvocationError if answer["error"]["code"] == "invalid" else CommandExecutionError
        raise failure(answer["error"]["message"])

    def listen(self, on_request: Callable[[dict[str, Any]], None]) -> None:
        """Reads until Brine goes away, then ends the process, whatever its other threads are doing."""
        try:
            for line in self._socket.makefile("rb"):
                message = decode_line(line)
                if "answer" in message:
                    self._waiting.pop(message["answer"]).put(message)
                else:
                    on_request(message)
        finally:
            os._exit(0)
