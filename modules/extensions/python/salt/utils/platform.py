import platform
import sys


def is_linux() -> bool:
    return sys.platform.startswith("linux")


def is_aarch64() -> bool:
    return platform.machine() == "aarch64"


def _never() -> bool:
    """Brine runs only on Linux, and has no proxy minions."""
    return False


is_windows = is_darwin = is_freebsd = is_netbsd = is_openbsd = is_sunos = is_smartos = is_aix = _never
is_junos = is_proxy = _never
