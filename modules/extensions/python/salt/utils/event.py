from brine_clients.events import MasterEvent, MinionEvent, SaltEvent, get_event, get_master_event, tagify

__all__ = ["MasterEvent", "MinionEvent", "SaltEvent", "get_event", "get_master_event", "tagify"]
