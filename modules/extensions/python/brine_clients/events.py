"""`salt.utils.event`. A listener is a position in the master's log, so it misses nothing while it is not reading."""

from __future__ import annotations

import collections
import fnmatch
import math
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, Callable, Dict

from salt.exceptions import SaltClientError, SaltInvocationError

from .caller import Caller
from .link import Closable, link_to

Event = Dict[str, Any]

_MATCHERS: dict[str, Callable[[str, str], object]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "find": lambda tag, wanted: wanted in tag,
    "regex": lambda tag, wanted: re.match(wanted, tag),
    "fnmatch": fnmatch.fnmatch,
}
#: One request waits no longer than this, and a longer wait takes several.
_MAX_WAIT_SECONDS = 60


def tagify(suffix: object = "", prefix: str = "", base: str = "salt") -> str:
    parts = [base, prefix, *(suffix if isinstance(suffix, list) else [suffix])]
    return "/".join(filter(None, (part.decode() if isinstance(part, bytes) else str(part) for part in parts)))


class SaltEvent(Closable):
    def __init__(
        self,
        node: str,
        sock_dir: str | None = None,  # noqa: ARG002
        opts: Mapping[str, Any] | None = None,
        listen: bool = True,
        io_loop: object = None,
        **_sockets: object,
    ) -> None:
        if io_loop is not None and listen:
            raise SaltInvocationError("Brine does not listen on an io_loop; call get_event in a thread")
        self.opts = opts or {}
        self._on_master = node == "master"
        self._link = link_to("master", opts=opts)
        self._position: int | None = None
        self._unread: collections.deque[Event] = collections.deque()
        self._subscriptions: list[tuple[str, str]] = []
        #: Those that a subscription matched, while another tag was being waited for.
        self._kept: list[Event] = []
        if listen and self._on_master:
            self.connect_pub()

    @property
    def cpub(self) -> bool:
        return self._position is not None

    def connect_pub(self, timeout: float | None = None) -> bool:  # noqa: ARG002
        if not self._on_master:
            raise SaltClientError("a Brine minion has no event bus to listen to; listen on the master")
        if self._position is None:
            self._position = self._link.ask("event_position")
        return True

    def close_pub(self) -> None:
        self._position = None
        self._unread.clear()
        self._kept.clear()

    def destroy(self) -> None:
        self.close_pub()

    def subscribe(self, tag: str | None = None, match_type: str | None = None) -> None:
        if tag is not None:
            self._subscriptions.append((tag, self._match_type(match_type)))

    def unsubscribe(self, tag: str, match_type: str | None = None) -> None:
        subscription = (tag, self._match_type(match_type))
        if subscription in self._subscriptions:
            self._subscriptions.remove(subscription)
        self._kept = list(filter(self._is_subscribed, self._kept))

    def get_event(
        self,
        wait: float | None = 5,
        tag: str = "",
        full: bool = False,
        match_type: str | None = None,
        no_block: bool = False,
        auto_reconnect: bool = False,  # noqa: ARG002
    ) -> Any:
        """None if no event came in time. A `wait` of zero is for ever."""
        matches = _MATCHERS[self._match_type(match_type)]
        event = self._find(lambda each: bool(matches(each["tag"], tag)), 0 if no_block else wait or math.inf)
        return event if event is None or full else event["data"]

    def get_event_noblock(self) -> Any:
        return self.get_event(full=True, no_block=True)

    def get_event_block(self) -> Any:
        return self.get_event(wait=0, full=True)

    def iter_events(
        self, tag: str = "", full: bool = False, match_type: str | None = None, auto_reconnect: bool = False
    ) -> Iterator[Any]:
        while True:
            yield self.get_event(0, tag, full, match_type, auto_reconnect=auto_reconnect)

    def fire_event(self, data: Mapping[str, Any], tag: str, timeout: float = 1000) -> bool:  # noqa: ARG002
        if not str(tag) or not isinstance(data, Mapping):
            raise ValueError("an event needs a tag, and a dict as its data")
        if self._on_master:
            self._link.ask("fire_event", tag=str(tag), data=data)
        elif tag == "fire_master":
            self.fire_master(data["data"], data["tag"])
        else:
            raise SaltClientError("a Brine minion has no event bus of its own; fire_master sends to the master's")
        return True

    def fire_master(self, data: Mapping[str, Any], tag: str, timeout: float = 1000) -> bool:
        if self._on_master:
            return self.fire_event(data, tag, timeout)
        return bool(Caller(mopts=self.opts).cmd("event.fire_master", data, tag))

    def _match_type(self, given: str | None) -> str:
        name: str = given or self.opts.get("event_match_type") or "startswith"
        if name not in _MATCHERS:
            raise SaltInvocationError(f"match_type must be one of {', '.join(_MATCHERS)}")
        return name

    def _is_subscribed(self, event: Event) -> bool:
        return any(_MATCHERS[match_type](event["tag"], tag) for tag, match_type in self._subscriptions)

    def _find(self, is_wanted: Callable[[Event], bool], seconds: float) -> Event | None:
        for index, event in enumerate(self._kept):
            if is_wanted(event):
                return self._kept.pop(index)
        self.connect_pub()
        deadline = time.monotonic() + seconds
        has_asked = False
        while True:
            while self._unread:
                event = self._unread.popleft()
                if is_wanted(event):
                    return event
                if self._is_subscribed(event):
                    self._kept.append(event)
            left = deadline - time.monotonic()
            if left <= 0 and has_asked:
                return None
            batch = self._link.ask("events", after=self._position, wait=max(0, min(left, _MAX_WAIT_SECONDS)))
            self._position = batch["position"]
            self._unread.extend(batch["events"])
            has_asked = True


class MasterEvent(SaltEvent):
    def __init__(self, sock_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().__init__("master", sock_dir, *args, **kwargs)


class MinionEvent(SaltEvent):
    def __init__(self, opts: Mapping[str, Any], *args: Any, **kwargs: Any) -> None:
        super().__init__("minion", None, opts, *args, **kwargs)


def get_event(
    node: str,
    sock_dir: str | None = None,
    transport: str | None = None,  # noqa: ARG001
    opts: Mapping[str, Any] | None = None,
    listen: bool = True,
    **kwargs: Any,
) -> SaltEvent:
    return SaltEvent(node, sock_dir, opts, listen, **kwargs)


def get_master_event(
    opts: Mapping[str, Any], sock_dir: str | None = None, listen: bool = True, **kwargs: Any
) -> MasterEvent:
    return MasterEvent(sock_dir, opts, listen, **kwargs)
