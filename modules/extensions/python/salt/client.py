from brine_clients.caller import Caller
from brine_clients.local import LocalClient, get_local_client

__all__ = ["Caller", "LocalClient", "get_local_client"]
