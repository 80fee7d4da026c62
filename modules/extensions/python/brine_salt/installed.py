"""The installed Salt. It has no types, and a type checker would take `import salt` for Brine's own package."""

from __future__ import annotations

import importlib
from typing import Any

for _part in ("channel.client", "config", "fileclient", "loader", "version"):
    importlib.import_module(f"salt.{_part}")

salt: Any = importlib.import_module("salt")
