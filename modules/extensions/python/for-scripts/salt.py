"""What `import salt` finds in a script that has this folder on its PYTHONPATH.

It gives way to the interpreter's own Salt, with Brine's clients put into it, or else to Brine's small `salt` package.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.realpath(__file__))
_BRINE = os.path.dirname(_HERE)
#: Salt's own programs may inherit the variable, and must go on talking to Salt.
_SALT_PROGRAMS = ("api", "call", "cloud", "cp", "key", "master", "minion", "pip", "proxy", "run", "ssh", "syndic")


def _load(name: str, folders: "list[str]") -> bool:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    # A folder named `salt` with no __init__.py, such as a state tree beside the script, has no loader.
    if spec is None or spec.loader is None or spec.origin is None:
        return False
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return True


def _give_way() -> None:
    others = [entry for entry in sys.path if os.path.realpath(entry) not in (_HERE, _BRINE)]
    has_salt = _load("salt", others)
    if has_salt and os.path.basename(sys.argv[0]) in ("salt", *(f"salt-{name}" for name in _SALT_PROGRAMS)):
        return
    for package in ("brine_bridge", "brine_clients", *([] if has_salt else ["salt"])):
        _load(package, [_BRINE])
    if has_salt:
        importlib.import_module("brine_clients.real_salt").replace_clients()


_give_way()
