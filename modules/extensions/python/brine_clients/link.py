"""How a client reaches Brine: through the process that runs this code, or in a script through one that it starts."""

from __future__ import annotations

import abc
import itertools
import os
import queue
import shutil
import socket
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from brine_bridge import scope
from brine_bridge.wire import decode_line, encode_line
from salt.exceptions import AuthorizationError, SaltClientError, SaltException, SaltInvocationError

_SALT_CONFIG_FOLDER = "/etc/salt"
_PROGRAMS = {"master": "brine-run-server.js", "minion": "brine-call-server.js"}
_FAILURES: dict[str, type[SaltException]] = {"denied": AuthorizationError, "invalid": SaltInvocationError}


class Link(abc.ABC):
    @abc.abstractmethod
    def _exchange(self, request: str, details: dict[str, object]) -> Any: ...

    def ask(self, request: str, failure: type[SaltException] = SaltClientError, /, **details: object) -> Any:
        """`failure` is raised for any error that has no class of its own."""
        reply = self._exchange(request, details)
        if "error" in reply:
            raise _FAILURES.get(reply["error"]["code"], failure)(reply["error"]["message"])
        return reply["value"]


class _HostLink(Link):
    """For code that Brine is running. It has the rights of whatever called it, whichever configuration it names."""

    def _exchange(self, request: str, details: dict[str, object]) -> Any:
        return scope.current().ask("client", request=request, details=details)


class _ScriptLink(Link):
    def __init__(self, role: str, folder: str) -> None:
        self._place = (role, folder)

    def _exchange(self, request: str, details: dict[str, object]) -> Any:
        # A forked process must not read its parent's answers.
        key = (os.getpid(), *self._place)
        with _starting:
            if key not in _servers or _servers[key].has_ended:
                _servers[key] = _Server(*self._place)
        return _servers[key].exchange(request, details)


class _Server:
    """A child that answers the requests of all threads. It ends with the script, when its socket closes."""

    def __init__(self, role: str, folder: str) -> None:
        self.has_ended = False
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._waiting: dict[int, queue.SimpleQueue[Any]] = {}
        command = _command_of(role)
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(True)
        with theirs:
            # With a session of its own it is not ended by Ctrl-C, which the script may catch.
            self._process = subprocess.Popen([*command, folder], stdin=theirs.fileno(), start_new_session=True)
        threading.Thread(target=self._listen, daemon=True).start()

    def exchange(self, request: str, details: dict[str, object]) -> Any:
        number = next(self._numbers)
        line = encode_line({"number": number, "request": request, "details": details})
        inbox = self._waiting[number] = queue.SimpleQueue()
        try:
            with self._lock:
                self._socket.sendall(line)
            reply = None if self.has_ended else inbox.get()
        except (BrokenPipeError, ConnectionResetError):
            reply = None
        finally:
            del self._waiting[number]
        if reply is None:
            raise SaltClientError("the process that connects this script to Brine has ended")
        return reply

    def _listen(self) -> None:
        try:
            for line in self._socket.makefile("rb"):
                reply = decode_line(line)
                self._waiting.get(reply["number"], queue.SimpleQueue()).put(reply)
        except (ConnectionResetError, ValueError):
            pass  # It died with a request unread, or in the middle of a line.
        self.has_ended = True
        for inbox in list(self._waiting.values()):
            inbox.put(None)
        self._process.wait()


_servers: dict[tuple[int, str, str], _Server] = {}
_starting = threading.Lock()
os.register_at_fork(before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release)


def _release_of(role: str) -> str | None:
    """A package has one role's programs, and an install by npm has both."""
    releases = map(os.path.realpath, (os.path.join(__file__, "../../../.."), f"/opt/brine-{role}/current"))
    return next((each for each in releases if os.path.exists(os.path.join(each, "dist", _PROGRAMS[role]))), None)


def _command_of(role: str) -> list[str]:
    release = _release_of(role)
    if release is None:
        raise SaltClientError(f"this needs brine-{role}, which is not installed on this host")
    node = shutil.which(os.path.join(release, "libexec", f"brine-{role}")) or shutil.which("node")
    if node is None:
        raise SaltClientError("Brine was installed by npm, and there is no node on this script's PATH")
    return [node, os.path.join(release, "dist", _PROGRAMS[role])]


def link_to(role: str, path: str | os.PathLike[str] | None = None, opts: Mapping[str, Any] | None = None) -> Link:
    """`path` is a configuration file, and `opts` what was read from one. Salt's usual folder stands for Brine's."""
    if scope.is_hosted:
        return _HostLink()
    file = opts.get("conf_file") if opts else path
    folder = _SALT_CONFIG_FOLDER if not file else os.path.abspath(file)
    if file and not os.path.isdir(folder):
        folder, name = os.path.split(folder)
        if name != role and not opts:
            raise SaltInvocationError(f"Brine reads a {role}'s configuration from a file named '{role}', not {file}")
    if folder == _SALT_CONFIG_FOLDER:
        folder = os.path.abspath(os.environ.get("BRINE_CONFIG_DIR") or "/etc/brine")
    return _ScriptLink(role, folder)


def ask_either(question: str, **details: object) -> Any:
    """For what needs no configuration, so that a master's programs and a minion's will both do."""
    if scope.is_hosted:
        return scope.current().ask(question, **details)
    role = "master" if _release_of("master") else "minion"
    return link_to(role).ask(question, **details)


class Closable:
    """Salt's clients hold sockets, so scripts close them. These hold nothing."""

    def destroy(self) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_error: object) -> None:
        self.destroy()


def refuse_credentials(keywords: Mapping[str, object]) -> None:
    """A script that passes on a visitor's password counts on its being checked."""
    if keywords.get("eauth") or keywords.get("token"):
        raise AuthorizationError("a script acts as its own user, and takes no 'eauth' or 'token'. Use the HTTP API")
