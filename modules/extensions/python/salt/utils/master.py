from brine_clients.fleet import MasterPillarUtil

__all__ = ["MasterPillarUtil"]
