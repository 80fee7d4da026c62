from __future__ import annotations

import json
from typing import IO, Any

load = json.load
loads = json.loads


def dumps(obj: object, **kwargs: Any) -> str:
    return json.dumps(obj, **{"ensure_ascii": False, **kwargs})


def dump(obj: object, fp: IO[str], **kwargs: Any) -> None:
    fp.write(dumps(obj, **kwargs))
