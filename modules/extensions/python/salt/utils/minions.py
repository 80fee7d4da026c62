from brine_clients.fleet import CkMinions

__all__ = ["CkMinions"]
