"""Runs a function on a few minions at a time. The script sets the pace, so one that leaves its loop starts no more."""

from __future__ import annotations

import collections
import math
import re
import time
from collections.abc import Iterable, Iterator
from typing import Callable

from salt.exceptions import SaltInvocationError

from .returns import WAIT_SECONDS, Return, Returns


def window_of(batch: object, minions: int) -> int:
    written = re.fullmatch(r"(\d+)|(\d+(?:\.\d+)?)%", str(batch).strip())
    if written is None or float(written[1] or written[2]) == 0:
        raise SaltInvocationError(f"batch must be a count, or a percentage such as 25% (got {batch!r})")
    return int(written[1]) if written[1] else max(1, math.floor(minions * float(written[2]) / 100))


def in_batches(
    minions: Iterable[str], window: int, pause: float, returns: Returns, start: Callable[[list[str]], int]
) -> Iterator[Return]:
    """`start` sends the job to some minions, has `returns` follow it, and says how many it went to."""
    waiting = collections.deque(minions)
    running = 0
    #: When each place that a minion has left may be filled again.
    pauses: collections.deque[float] = collections.deque()
    while waiting or returns.is_open:
        while pauses and pauses[0] <= time.monotonic():
            pauses.popleft()
        free = min(window - running - len(pauses), len(waiting))
        if free > 0:
            running += start([waiting.popleft() for _ in range(free)])
            continue
        seconds = max(0, pauses[0] - time.monotonic()) if pauses and waiting else WAIT_SECONDS
        if not returns.is_open:
            time.sleep(seconds)
            continue
        for each in returns.take(seconds):
            running -= 1
            pauses.append(time.monotonic() + pause)
            yield each
        returns.require_unmasked()
