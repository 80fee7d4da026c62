"""Salt keeps these answers in `context`. They are cheap enough to find each time."""

from __future__ import annotations

import os
import re
import subprocess

from .path import which


def booted(context: object = None) -> bool:  # noqa: ARG001
    return os.path.exists("/run/systemd/system")


def offline(context: object = None) -> bool:
    return not booted(context) and which("systemctl") is not None


def version(context: object = None) -> int | None:  # noqa: ARG001
    output = subprocess.run(["systemctl", "--version"], capture_output=True, text=True, check=False).stdout
    match = re.match(r"\w+ (\d+)", output)
    return int(match[1]) if match else None


def status(context: object = None) -> bool:  # noqa: ARG001
    """Whether systemctl can reach systemd."""
    return not subprocess.run(["systemctl", "status"], capture_output=True, check=False).stderr


def has_scope(context: object = None) -> bool:
    return booted(context) and (version(context) or 0) >= 205 and status(context)
