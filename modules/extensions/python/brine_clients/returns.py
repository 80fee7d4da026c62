"""Follows jobs, and gives what their minions return."""

from __future__ import annotations

import uuid
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, Dict

from salt.exceptions import AuthorizationError

from .link import Link

#: Has `id`, `jid` and `fun`. If the minion returned, also `return`, `retcode`, `success` and perhaps `out`.
Return = Dict[str, Any]

#: A request that does not block waits this long all the same, so that a script's loop does not spin.
_POLL_SECONDS = 0.01
WAIT_SECONDS = 60

#: The queues that nobody reads any more. A finaliser may run in the middle of a request, so the next one tells of them.
_abandoned: list[str] = []


class MaskedResults(AuthorizationError):
    """The job ran, but this user may not have the secrets in some results. `masked` has those, by minion."""

    def __init__(self, message: str, masked: dict[str, object]) -> None:
        super().__init__(message)
        self.masked = masked


class Returns:
    """The returns of any number of jobs, in the order that they arrive."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._queue = uuid.uuid4().hex
        weakref.finalize(self, _abandoned.append, self._queue)
        self._masked: dict[str, object] = {}
        self._why_masked = ""
        self.is_open = False

    def follow(self, jid: str, timeout: float | None, wait: bool = True) -> None:
        """`timeout` is for a minion that is not connected. Without `wait`, only what is stored now is given."""
        gone = _abandoned[:]
        del _abandoned[: len(gone)]
        self._link.ask("follow", queue=self._queue, jid=str(jid), timeout=timeout, wait=wait, abandoned=gone)
        self.is_open = True

    def take(self, seconds: float = WAIT_SECONDS) -> Sequence[Return]:
        """A result with masks in the place of data is never given as if it were data."""
        page = self._link.ask("take_returns", queue=self._queue, wait=seconds)
        self.is_open = page["is_open"]
        self._masked.update((each["id"], each["return"]) for each in page["returns"] if each.get("masked"))
        self._why_masked = page["why_masked"] or self._why_masked
        return [each for each in page["returns"] if not each.get("masked")]

    def require_unmasked(self) -> None:
        if self._masked:
            raise MaskedResults(self._why_masked, self._masked)


def returns_of(
    link: Link, jid: str, timeout: float | None, block: bool = True, wait: bool = True
) -> Iterator[Return | None]:
    """Without `block`, None stands for nothing new."""
    returns = Returns(link)
    returns.follow(jid, timeout, wait)
    while returns.is_open:
        page = returns.take() if block else returns.take(_POLL_SECONDS)
        yield from page
        if not block and not page and returns.is_open:
            yield None
    returns.require_unmasked()
