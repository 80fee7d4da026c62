"""Runs Python code for Brine, which starts this with the synced folder and talks on descriptor 3.

With `--salt`, the interpreter has the real Salt. Without, `salt` is the small package beside this file.
"""

import importlib
import os
import sys

here = os.path.dirname(os.path.realpath(__file__))
folder = os.path.abspath(sys.argv[1])
sys.path.insert(0, here)

if sys.argv[2:] == ["--salt"]:
    # Their submodules are found through the packages, so the folder can then leave the path, and our `salt` with it.
    for package in ("brine_bridge", "brine_clients", "brine_salt"):
        importlib.import_module(package)
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) not in (here, f"{here}/for-scripts")]
    try:
        importlib.import_module("salt")
    except ModuleNotFoundError:
        sys.exit(78)  # EX_CONFIG, which python-process.ts puts into words.
    from brine_salt.server import serve
else:
    from brine_bridge.server import serve

serve(descriptor=3, folder=folder)
