from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

islink = os.path.islink
readlink = os.readlink
os_walk = os.walk

_SYSTEM_FOLDERS = ("/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin")


def which(exe: str | None = None) -> str | None:
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), *_SYSTEM_FOLDERS])
    return shutil.which(exe, path=search) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str) -> str:
    """Unlike `os.path.join`, an absolute part does not discard what came before it."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip("/") for part in parts[1:])))
