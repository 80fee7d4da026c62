from __future__ import annotations

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from .files import fopen, remove


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    """Replaces the file when the block ends without an exception, keeping its mode and owner."""
    if mode not in ("w", "wb", "wt"):
        raise TypeError(f"atomic_open cannot open a file with mode {mode!r}")
    descriptor, temporary = tempfile.mkstemp(prefix=".brine-", dir=os.path.dirname(os.path.abspath(filename)))
    os.close(descriptor)
    try:
        with fopen(temporary, mode) as file:
            yield file
            file.flush()
            os.fsync(file)
        with contextlib.suppress(FileNotFoundError):
            old = os.stat(filename)
            os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        os.replace(temporary, filename)
    finally:
        remove(temporary)
