"""Turns an exception into a message and the lines of the tree that led to it."""

from __future__ import annotations

import linecache
import os
import sys
import traceback

from salt.exceptions import SaltException

_INSTALL_SALT = "For the rest, install Salt, or set salt_python to a Python that has it"

#: The sources of `#!py` files, which are not on disk, by the name that they were compiled under.
rendered_sources: dict[str, str] = {}


def describe(error: BaseException, folder: str) -> dict[str, object]:
    return {"message": _message(error), "frames": _frames(error, folder)}


def summarise(error: BaseException, folder: str) -> str:
    """One line, for the log."""
    return "".join(f"{frame['file']}:{frame['line']}: " for frame in _frames(error, folder)[:1]) + _message(error)


def _frames(error: BaseException, folder: str) -> list[dict[str, object]]:
    """Innermost first."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    frames = (_frame(file, line, folder) for file, line in reversed(places))
    return [frame for frame in frames if frame is not None]


def _message(error: BaseException) -> str:
    if isinstance(error, SaltException):
        return str(error)
    message = f"{type(error).__name__}: {error.msg if isinstance(error, (SyntaxError, ImportError)) else error}"
    if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "salt" and "--salt" not in sys.argv:
        return f"{message}. Brine supplies only the commonly used parts of Salt's Python library. {_INSTALL_SALT}"
    return message


def _frame(file: str, line: int, folder: str) -> dict[str, object] | None:
    if file in rendered_sources:
        excerpt = "".join(rendered_sources[file].split("\n")[line - 1 : line])
    elif file.startswith(folder + os.sep):
        excerpt = linecache.getline(file, line)
        file = "_" + os.path.relpath(file, folder)
    else:
        return None
    return {"file": file, "line": line, "excerpt": excerpt.rstrip()}
