"""Runs a tree's Python code for Brine, which starts this with the synced folder and talks on descriptor 3."""

import os
import sys

# First on the path, so that the `salt` package beside this file wins over an installed Salt.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from brine_bridge.server import serve

serve(descriptor=3, folder=os.path.abspath(sys.argv[1]))
