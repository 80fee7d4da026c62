"""The Salt release whose behaviour Brine follows."""

from brine_clients.link import ask_either


def __getattr__(name: str) -> object:
    if name == "__version__":
        return ".".join(map(str, ask_either("version")))
    if name == "__version_info__":
        return tuple(ask_either("version"))
    raise AttributeError(f"Brine does not supply salt.version.{name}")
