"""The request that a thread is working for, and the data that belongs to it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, Callable, MutableMapping, Sequence

from salt.exceptions import CommandExecutionError

from .channel import Channel

#: Whether Brine started this process. A stand-alone script has no requests to work for.
is_hosted = False

#: What is done to data of each name as it arrives.
completions: dict[str, Callable[[Any], Any]] = {}


class Scope:
    def __init__(self, channel: Channel, request: int, saltenv: str, isolated: bool) -> None:
        self.saltenv = saltenv
        #: A `__context__` for this request alone, where the process serves callers that must share nothing.
        self.context: dict[Any, Any] | None = {} if isolated else None
        #: True while a module loads: what it calls then must not wait for that load to finish.
        self.loading = False
        #: Whether the process runs for this request alone, so that all the threads which a module starts belong to it.
        self.owns_threads = False
        self._channel = channel
        self._request = request
        self._data: dict[str, Any] = {}

    def ask(self, question: str, **details: object) -> Any:
        details["loading"] = self.loading
        if "opts" in self._data:
            details["test"] = bool(self._data["opts"].get("test"))
        return self._channel.ask(self._request, question, details)

    def data(self, name: str) -> Any:
        """Grains, pillar and their like, fetched when first read."""
        if name not in self._data:
            fetched = self.ask("data", name=name)
            self._data[name] = completions[name](fetched) if name in completions else fetched
        return self._data[name]

    @contextlib.contextmanager
    def while_loading(self) -> Iterator[None]:
        was_loading, self.loading = self.loading, True
        try:
            yield
        finally:
            self.loading = was_loading


_by_thread: dict[int, Scope] = {}


@contextlib.contextmanager
def entered(scope: Scope) -> Iterator[None]:
    _by_thread[threading.get_ident()] = scope
    try:
        yield
    finally:
        del _by_thread[threading.get_ident()]


def current() -> Scope:
    if not is_hosted:
        raise CommandExecutionError("in a stand-alone script, this part of `salt` needs a Python that has Salt")
    scopes = dict(_by_thread)
    if threading.get_ident() in scopes:
        return scopes[threading.get_ident()]
    # A thread that a module started. With several requests open, a guess could hand it another minion's pillar.
    owners = [scope for scope in scopes.values() if scope.owns_threads or len(scopes) == 1]
    if not owners:
        raise CommandExecutionError("this thread does not belong to one running call, so it cannot reach Brine")
    return owners[0]


class ScopedDict(MutableMapping[Any, Any]):
    """`__grains__` and its like: one global in a module, with the contents of the current request."""

    def __init__(self, name: str) -> None:
        self._name = name

    def value(self) -> Any:
        return current().data(self._name)

    def copy(self) -> Any:
        return self.value().copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.value(),)

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        yield from self.value()

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())


class LowState(Sequence[Any]):
    """Fetched only if it is read: sending every state of the run to each state would take quadratic time."""

    def __getitem__(self, index: Any) -> Any:
        return current().data("lowstate")[index]

    def __len__(self) -> int:
        return len(current().data("lowstate"))
