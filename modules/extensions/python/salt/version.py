"""The Salt release whose behaviour Brine follows."""

from brine_bridge.scope import current


def __getattr__(name: str) -> object:
    if name == "__version__":
        return current().data("grains")["saltversion"]
    if name == "__version_info__":
        return tuple(current().data("grains")["saltversioninfo"])
    raise AttributeError(f"Brine does not supply salt.version.{name}")
