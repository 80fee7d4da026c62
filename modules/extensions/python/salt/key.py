from brine_clients.fleet import Key, get_key

__all__ = ["Key", "get_key"]
