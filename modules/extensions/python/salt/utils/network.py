"""What is said of this host's interfaces comes from Brine's `network` functions."""

from __future__ import annotations

import ipaddress
import secrets
import socket
from typing import Any, Callable

from brine_bridge.scope import current


def _from_brine(name: str) -> Callable[..., Any]:
    def function(*args: object, **kwargs: object) -> Any:
        return current().ask("call", name=f"network.{name}", args=list(args), kwargs=kwargs, native=True)

    return function


interfaces = linux_interfaces = _from_brine("interfaces")
interface = _from_brine("interface")
interface_ip = _from_brine("interface_ip")
hw_addr = _from_brine("hw_addr")
ip_addrs = _from_brine("ip_addrs")
ip_addrs6 = _from_brine("ip_addrs6")
subnets = _from_brine("subnets")
subnets6 = _from_brine("subnets6")


def _parsed(parse: Callable[[Any], Any], text: object) -> Any:
    try:
        return parse(text)
    except ValueError:
        return None


def is_ip(ip_addr: object) -> bool:
    return _parsed(ipaddress.ip_address, ip_addr) is not None


def is_ipv4(ip_addr: object) -> bool:
    return _parsed(ipaddress.IPv4Address, ip_addr) is not None


def is_ipv6(ip_addr: object) -> bool:
    return _parsed(ipaddress.IPv6Address, ip_addr) is not None


def is_loopback(ip_addr: Any) -> bool:
    return is_ip(ip_addr) and ipaddress.ip_address(ip_addr).is_loopback


def is_ipv4_subnet(cidr: object) -> bool:
    return "/" in str(cidr) and _parsed(ipaddress.IPv4Network, cidr) is not None


def is_ipv6_subnet(cidr: object) -> bool:
    return "/" in str(cidr) and _parsed(ipaddress.IPv6Network, cidr) is not None


def is_subnet(cidr: object) -> bool:
    return is_ipv4_subnet(cidr) or is_ipv6_subnet(cidr)


def in_subnet(cidr: str, addr: Any = None) -> bool:
    network = _parsed(ipaddress.ip_network, cidr)
    if network is None:
        return False
    if addr is None:
        addr = ip_addrs() + ip_addrs6()
    return any(ipaddress.ip_address(each) in network for each in (addr if isinstance(addr, (list, tuple)) else [addr]))


def calc_net(ipaddr: str, netmask: str | int | None = None) -> str:
    return str(ipaddress.ip_network(ipaddr if netmask is None else f"{ipaddr}/{netmask}", strict=False))


def get_net_start(ipaddr: str, netmask: str | int) -> str:
    return calc_net(ipaddr, netmask).partition("/")[0]


def get_net_size(mask: str) -> int:
    return len(f"{int(ipaddress.IPv4Address(mask)):032b}".rstrip("0"))


def cidr_to_ipv4_netmask(cidr_bits: str | int) -> str:
    network = _parsed(ipaddress.IPv4Network, f"0.0.0.0/{cidr_bits}")
    return str(network.netmask) if network is not None and network.prefixlen > 0 else ""


def ip_bracket(addr: object, strip: bool = False) -> str:
    address = ipaddress.ip_address(str(addr).strip("[]"))
    return f"[{address}]" if address.version == 6 and not strip else str(address)


def mac2eui64(mac: str, prefix: str | None = None) -> str | None:
    digits = "".join(each for each in mac.lower() if each not in ".:-")
    # The standard flips this bit. Salt sets it, and hosts already have the addresses that came of that.
    identifier = f"{int(digits[:2], 16) | 2:02x}{digits[2:6]}fffe{digits[6:]}"
    if prefix is None:
        return ":".join(identifier[start : start + 4] for start in range(0, 16, 4))
    try:
        network = ipaddress.ip_network(prefix, strict=False)
        return f"{network[int(identifier, 16)]}/{network.prefixlen}"
    except (ValueError, IndexError):
        return None


def gen_mac(prefix: str = "AC:DE:48") -> str:
    return ":".join([prefix, *(f"{byte:02X}" for byte in secrets.token_bytes(3))])


def mac_str_to_bytes(mac_str: str) -> bytes:
    if len(mac_str) not in (12, 17):
        raise ValueError("Invalid MAC address")
    return bytes.fromhex(mac_str if len(mac_str) == 12 else mac_str.replace(mac_str[2], ""))


def host_to_ips(host: str) -> list[str] | None:
    try:
        return [str(address[0]) for *_, address in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return None


def ip_to_host(ip: str) -> str | None:
    try:
        return socket.gethostbyaddr(ip)[0]
    except (OSError, UnicodeError):
        return None


def is_reachable_host(entity_name: str) -> bool:
    """As in Salt, whether the name resolves."""
    return host_to_ips(entity_name) is not None


def get_fqhostname() -> str:
    return socket.getfqdn()
