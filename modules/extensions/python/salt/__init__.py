"""Brine's own small versions of what trees import from Salt."""

from ._submodules import import_on_demand

__getattr__ = import_on_demand(__name__)
