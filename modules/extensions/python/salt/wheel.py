from brine_clients.master import WheelClient

Wheel = WheelClient

__all__ = ["Wheel", "WheelClient"]
