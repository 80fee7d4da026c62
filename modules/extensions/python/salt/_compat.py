"""What Salt once patched for old Pythons, and now takes from the standard library."""

import ipaddress

__all__ = ["ipaddress"]
