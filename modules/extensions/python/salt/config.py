from brine_clients.config import client_config, master_config, minion_config

__all__ = ["client_config", "master_config", "minion_config"]
