from __future__ import annotations

import json
import pprint
from typing import Any

available = True


def serialize(obj: object, **options: Any) -> str:
    return pprint.pformat(json.loads(json.dumps(obj)), **options)
